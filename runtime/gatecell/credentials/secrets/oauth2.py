"""Access tokens from the client credentials grant (RFC 6749, section 4.4), kept until expiry."""

import asyncio
import base64
import time
from collections.abc import Awaitable, Callable
from urllib.parse import quote_plus, urlencode

from pydantic import BaseModel, Field, ValidationError

from gatecell.config.secrets import OAuth2
from gatecell.errors import GatecellError

PostForm = Callable[[str, list[tuple[str, str]], bytes], Awaitable[tuple[int, bytes]]]
"""Posts a body with headers to a URL, and returns the answer's status and body."""

_UNSTATED_LIFE = 300.0
_RENEWED_AHEAD = 30.0
_BETWEEN_FORGETTINGS = 30.0


class SecretUnavailable(GatecellError):
    """A secret has no usable value. The message is for the operator, and never holds one."""


class _Answer(BaseModel):
    access_token: str
    expires_in: float | None = Field(default=None, allow_inf_nan=False)


def basic(user: str, password: str) -> str:
    return base64.b64encode(f"{user}:{password}".encode()).decode()


def client_pair(client_id: str, client_secret: str) -> str:
    return basic(quote_plus(client_id), quote_plus(client_secret))  # RFC 6749, section 2.3.1


class Minter:
    """One client's token for one set of scopes. Those who ask at once share one request."""

    def __init__(
        self,
        client: OAuth2,
        scopes: tuple[str, ...],
        client_secret: Callable[[], str],
        post: PostForm,
    ) -> None:
        self._client = client
        self._scopes = scopes
        self._client_secret = client_secret
        self._post = post
        self._minting = asyncio.Lock()
        self._token = ""
        self._renew_at = self._forgotten_at = float("-inf")

    async def token(self) -> str:
        async with self._minting:
            asked_at = time.monotonic()
            if asked_at >= self._renew_at:
                answer = await self._ask()
                life = _UNSTATED_LIFE if answer.expires_in is None else answer.expires_in
                self._token = answer.access_token
                self._renew_at = asked_at + life - min(_RENEWED_AHEAD, life / 2)
            return self._token

    def forget(self) -> None:
        """Not every time, or a tool that provokes 401s could flood the token endpoint."""
        if (now := time.monotonic()) >= self._forgotten_at + _BETWEEN_FORGETTINGS:
            self._renew_at, self._forgotten_at = float("-inf"), now

    async def _ask(self) -> _Answer:
        client, secret = self._client, self._client_secret()
        headers = [
            ("Content-Type", "application/x-www-form-urlencoded"),
            ("Accept", "application/json"),
        ]
        form = {
            "grant_type": "client_credentials",
            "scope": " ".join(self._scopes),
            "audience": client.audience,
        }
        if client.client_auth == "post":
            form |= {"client_id": client.client_id, "client_secret": secret}
        else:
            headers.append(("Authorization", f"Basic {client_pair(client.client_id, secret)}"))
        body = urlencode({name: value for name, value in form.items() if value}).encode()
        status, answer = await self._post(client.token_url, headers, body)
        if status != 200:
            raise SecretUnavailable(f"the token endpoint answered with status {status}")
        try:
            return _Answer.model_validate_json(answer)
        except ValidationError:
            raise SecretUnavailable("the token endpoint's answer holds no access_token") from None
