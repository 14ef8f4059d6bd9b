"""Call tokens: signed statements of who is calling, for which service, and for how long."""

import math
import secrets
import time
from collections.abc import Callable, Iterable
from typing import Any, Self

import jwt

from gatecell.credentials import key_files
from gatecell.credentials.tokens.keyring import ALGORITHM, KeyRing
from gatecell.errors import Unauthenticated
from gatecell.store.transaction import Transaction


class InvalidToken(Unauthenticated):
    """The token is malformed, expired, or not signed by this deployment."""


class Issuer:
    """Mints and checks EdDSA JWTs."""

    def __init__(
        self, file: key_files.KeyFile, issuer_name: str, clock: Callable[[], float] = time.time
    ) -> None:
        self._name = issuer_name
        self._clock = clock
        self._keys = KeyRing(file, clock)

    @classmethod
    def of(cls, tx: Transaction) -> Self:
        """The deployment's issuer. Whatever changes its keys belongs in a write."""
        return cls(key_files.within(tx, key_files.TOKENS), f"gatecell:{tx.site.deployment}")

    def prepare(self) -> Self:
        self._keys.prepare()
        return self

    def is_reserved_until(self, moment: float) -> bool:
        """Whether a token that expires then can be minted without a write."""
        return self._keys.is_reserved_until(math.ceil(moment))

    def mint(
        self,
        caller: str,
        run: str | None,
        call: str,
        subject: str | None,
        audience: str,
        scopes: Iterable[str],
        expires_at: float,
    ) -> str:
        """`expires_at` is in seconds since the epoch. Without a subject there is no `sub`."""
        expiry = math.ceil(expires_at)
        claims = {
            "iss": self._name,
            "aud": audience,
            "iat": int(self._clock()),
            "exp": expiry,
            "jti": secrets.token_urlsafe(12),
            "caller": caller,
            "call": call,
            "scope": " ".join(scopes),
        } | {name: value for name, value in (("run", run), ("sub", subject)) if value}
        key = self._keys.signer(expiry)
        return jwt.encode(claims, key.private, ALGORITHM, headers={"kid": key.id})

    def verify(self, token: str) -> dict[str, Any]:
        """The claims of a token of ours that has not expired. Its call may have ended."""
        keys = {key.id: key for key in self._keys.published()}
        try:
            key = keys[jwt.get_unverified_header(token)["kid"]]
            claims = jwt.decode(
                token,
                jwt.PyJWK(key.public),
                [ALGORITHM],
                issuer=self._name,
                options={"verify_aud": False, "verify_iat": False, "verify_exp": False},
            )
        except (jwt.InvalidTokenError, KeyError, UnicodeError):
            raise InvalidToken("This token was not issued here.") from None
        if claims["exp"] <= self._clock():
            raise InvalidToken("This token has expired.")
        return claims

    def introspect(self, token: str, is_running: Callable[[str], bool]) -> dict[str, Any]:
        """The answer of RFC 7662, which says nothing more of a token that is not active."""
        try:
            claims = self.verify(token)
        except InvalidToken:
            return {"active": False}
        if not is_running(claims["call"]):
            return {"active": False}
        return {"active": True, "token_type": "Bearer", "client_id": claims["caller"], **claims}

    def jwks(self) -> dict[str, Any]:
        """The public keys, as RFC 7517 has them."""
        return {"keys": [key.public for key in self._keys.published()]}

    def rotate(self) -> float:
        """Moves on to the next key, and returns when that starts to sign."""
        return self._keys.rotate()
