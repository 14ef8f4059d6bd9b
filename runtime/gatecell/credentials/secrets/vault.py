"""The values of secrets: read on the server, turned into headers, and known in every spelling."""

import json
import os
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, quote_plus

from gatecell.config.base import Mistake
from gatecell.config.secrets import OAuth2, Secret, Source
from gatecell.credentials.secrets.oauth2 import (
    Minter,
    PostForm,
    SecretUnavailable,
    basic,
    client_pair,
)

Scopes = tuple[str, ...]

_SHORTEST, _LONGEST = 8, 16384
_REMEMBERED = 8  # Past values of one secret that are still scrubbed.


@dataclass(frozen=True)
class Credential:
    """A header that carries a secret."""

    header: bytes
    value: bytes = field(repr=False)


class Vault:
    """Holds every secret of the config. A file is read at each use, so it can be replaced live."""

    def __init__(self, secrets: Mapping[str, Secret], post: PostForm) -> None:
        self._secrets = secrets
        self._post = post
        self._minters: dict[tuple[str, Scopes], Minter] = {}
        self._seen: dict[str, dict[Scopes | None, deque[frozenset[bytes]]]] = {
            name: {} for name in secrets
        }
        for name, secret in secrets.items():
            source = secret.oauth2.client_secret if secret.oauth2 else secret
            place = ("oauth2", "client_secret") if secret.oauth2 else ()
            try:
                if secret.oauth2:
                    self._client_secret(name, secret.oauth2)
                else:
                    self._credential(name, (), read(secret))
            except SecretUnavailable as error:
                kind = "env" if source.env else "file"
                raise Mistake(str(error), "secrets", name, *place, kind) from None

    async def credential(self, name: str, scopes: Scopes) -> Credential:
        """The header to add now. Raises SecretUnavailable."""
        secret = self._secrets[name]
        if not (client := secret.oauth2):
            return self._credential(name, (), read(secret))
        if (name, scopes) not in self._minters:
            self._minters[name, scopes] = Minter(
                client, scopes, lambda: self._client_secret(name, client), self._post
            )
        return self._credential(name, scopes, await self._minters[name, scopes].token())

    def rejected(self, name: str, scopes: Scopes) -> None:
        """Says that an upstream answered 401, so that a minted token is not used again."""
        if minter := self._minters.get((name, scopes)):
            minter.forget()

    def spellings(self, names: Iterable[str]) -> set[bytes]:
        """What to scrub for these secrets: each recent value, as it may come back."""
        return {
            spelling
            for name in names
            for recent in self._seen[name].values()
            for spellings in recent
            for spelling in spellings
        }

    def _credential(self, name: str, scopes: Scopes, value: str) -> Credential:
        secret, pair = self._secrets[name], ""
        if secret.basic:
            user, password = secret.basic.user, secret.basic.password
            pair = basic(value if user is None else user, value if password is None else password)
            text = f"Basic {pair}"
        else:
            text = secret.prefix + value if secret.header else f"Bearer {value}"
        self._remember(name, scopes, _spellings(value, pair))
        return Credential((secret.header or "Authorization").encode(), text.encode())

    def _client_secret(self, name: str, client: OAuth2) -> str:
        value = read(client.client_secret)
        self._remember(name, None, _spellings(value, client_pair(client.client_id, value)))
        return value

    def _remember(self, name: str, use: Scopes | None, spellings: frozenset[bytes]) -> None:
        recent = self._seen[name].setdefault(use, deque(maxlen=_REMEMBERED))
        if not recent or recent[-1] != spellings:
            recent.append(spellings)


def read(source: Source) -> str:
    """The bare value. Raises SecretUnavailable."""
    if source.file:
        try:
            value = source.file.read_text("utf-8-sig")
        except OSError as error:
            raise SecretUnavailable(f"cannot read {source.file}: {error.strerror}") from None
        except UnicodeError:
            raise SecretUnavailable(f"{source.file} is not UTF-8 text") from None
    else:
        value = os.environ.get(source.env or "", "")
    if not value.strip():
        raise SecretUnavailable(
            f"{source.file} is empty: put the secret in it"
            if source.file
            else f"{source.env} is not set: set it in the server's environment"
        )
    return value.strip()


def _spellings(value: str, basic_pair: str) -> frozenset[bytes]:
    """A value as it was sent, and as URLs and JSON quote that."""
    if not value.isprintable() or len(value) > _LONGEST:
        raise SecretUnavailable("the secret does not fit in a header: it must be one line of text")
    if len(value) < _SHORTEST:
        raise SecretUnavailable(
            f"the secret has fewer than {_SHORTEST} characters, so scrubbing it from responses"
            " would damage ordinary text: use a longer one"
        )
    return frozenset(
        spelling.encode()
        for sent in filter(None, (value, basic_pair.rstrip("=")))
        for escaped in [json.dumps(sent)[1:-1]]
        for spelling in (sent, escaped, escaped.replace("/", r"\/"), quote(sent), quote_plus(sent))
    )
