"""Checks a `GATECELL_TOKEN` in the service that a tool calls.

    verifier = Verifier("https://gatecell.example.com", audience="orders")
    claims = verifier.verify(token, scopes=["orders:read"])

Every failure is a `Rejected`, so a service that catches nothing else still fails closed.
"""

import ssl
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import httpx
import jwt

from gatecell.errors import GatecellError

_KEYS_MAX_AGE = 240.0  # Less than the time for which a key is published before it signs.
_LONGEST_TOKEN = 16384


class Rejected(GatecellError):
    """The request must not be served. `status` is the HTTP status to answer it with."""

    status = 401


class MissingScope(Rejected):
    """The token is good, but not for this."""

    status = 403


class CannotVerify(Rejected):
    """The gatecell server gave no usable answer."""

    status = 503


@dataclass(frozen=True)
class Claims:
    caller: str
    call: str
    run: str | None
    subject: str | None
    scopes: frozenset[str]
    expires_at: int


class Verifier:
    """Safe to share between threads.

    By default each token is sent to the server, so it stops working the moment its call ends.
    With `introspect=False` it is checked against cached public keys, and works until it expires.
    """

    def __init__(
        self,
        url: str,
        audience: str,
        *,
        introspect: bool = True,
        tls: ssl.SSLContext | None = None,
        timeout: float = 5.0,
    ) -> None:
        self._audience = audience
        self._claims_of = self._ask_server if introspect else self._check_signature
        self._http = httpx.Client(
            base_url=url,
            verify=tls or ssl.create_default_context(),
            timeout=timeout,
            trust_env=False,
        )
        self._keys: jwt.PyJWKSet | None = None
        self._keys_expire = 0.0
        self._fetching = threading.Lock()

    def verify(self, token: str | None, scopes: Iterable[str] = ()) -> Claims:
        """`token` may be a whole Authorization header. All of `scopes` must be in it."""
        scheme, _, token = (token or "").strip().rpartition(" ")
        if scheme.strip().lower() not in ("", "bearer") or not token:
            raise Rejected("The request has no bearer token.")
        if len(token) > _LONGEST_TOKEN or not token.isascii():
            raise Rejected("The token is malformed.")
        claims = self._claims_of(token)
        if claims.get("aud") != self._audience:
            raise Rejected("The token is for another service.")
        granted = frozenset(claims["scope"].split())
        if missing := set([scopes] if isinstance(scopes, str) else scopes) - granted:
            raise MissingScope(f"The token lacks the scope {' '.join(sorted(missing))}.")
        return Claims(
            caller=claims["caller"],
            call=claims["call"],
            run=claims.get("run"),
            subject=claims.get("sub"),
            scopes=granted,
            expires_at=claims["exp"],
        )

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask_server(self, token: str) -> dict[str, Any]:
        answer = self._fetch("POST", "/v1/introspect", {"token": token})
        if answer.get("active") is not True:
            raise Rejected("The token is not valid, or its call has ended.")
        return answer

    def _check_signature(self, token: str) -> dict[str, Any]:
        try:
            key_id = jwt.get_unverified_header(token)["kid"]
            return jwt.decode(
                token,
                self._public_keys()[key_id],
                ["EdDSA"],
                options={"verify_aud": False, "verify_iat": False, "require": ["exp"]},
            )
        except (jwt.PyJWTError, KeyError):
            raise Rejected("The token is not valid, or has expired.") from None

    def _public_keys(self) -> jwt.PyJWKSet:
        with self._fetching:
            if self._keys is None or time.monotonic() >= self._keys_expire:
                try:
                    self._keys = jwt.PyJWKSet.from_dict(
                        self._fetch("GET", "/.well-known/jwks.json")
                    )
                except jwt.PyJWTError as error:
                    raise CannotVerify("The gatecell server published no usable key.") from error
                self._keys_expire = time.monotonic() + _KEYS_MAX_AGE
            return self._keys

    def _fetch(self, method: str, path: str, form: dict[str, str] | None = None) -> dict[str, Any]:
        try:
            answer = self._http.request(method, path, data=form).raise_for_status().json()
        except (httpx.HTTPError, ValueError) as error:
            raise CannotVerify(f"The gatecell server did not answer {path}.") from error
        if not isinstance(answer, dict):
            raise CannotVerify(f"The gatecell server's answer to {path} is not a JSON object.")
        return answer
