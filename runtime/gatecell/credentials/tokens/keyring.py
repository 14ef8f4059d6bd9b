"""The keys that sign call tokens, in one file that servers and the CLI share.

The file always ends with a spare key, published but unused. Rotating puts the spare to work, so
a verifier that cached the key set already knows it. A key that no longer signs is kept until the
last token that it may have signed has expired.
"""

import math
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from jwt import PyJWK
from jwt.algorithms import OKPAlgorithm
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from gatecell.credentials.key_files import KeyFile, KeysUnusable

ALGORITHM = "EdDSA"
JWKS_MAX_AGE = 300
"""For how many seconds a verifier may cache the key set."""

_RESERVED_AHEAD = 900.0  # Spares all but one mint in this many seconds a write to the disk.


class SigningKey(BaseModel):
    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    seed: str = Field(
        default_factory=lambda: secrets.token_hex(32), pattern="^[0-9a-f]{64}$", repr=False
    )
    known_from: float = 0.0
    """When every cached key set holds this key."""
    signs_from: float | None = None
    needed_until: float = 0.0

    @cached_property
    def private(self) -> PyJWK:
        key = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(self.seed))
        return PyJWK(OKPAlgorithm.to_jwk(key, as_dict=True), ALGORITHM)

    @cached_property
    def public(self) -> dict[str, Any]:
        """As RFC 7517 has it."""
        key = OKPAlgorithm.to_jwk(self.private.key.public_key(), as_dict=True)
        return key | {"kid": self.id, "use": "sig", "alg": ALGORITHM}


_KEYS = TypeAdapter(list[SigningKey])


@lru_cache(maxsize=1)
def _parsed(content: bytes) -> list[SigningKey]:
    return _KEYS.validate_json(content)


class KeyRing:
    """Reads the file at every use, so a change by another process counts at once."""

    def __init__(self, file: KeyFile, clock: Callable[[], float]) -> None:
        self._file, self._clock = file, clock

    def prepare(self) -> None:
        """Makes the first keys if there are none, and raises if they are unusable."""
        if self._file.read() is None:
            self._write([SigningKey(signs_from=0.0), SigningKey()])
        self._read()

    def published(self) -> list[SigningKey]:
        return self._in_use(self._read())

    def is_reserved_until(self, moment: float) -> bool:
        return self._current(self._read()).needed_until >= moment

    def signer(self, expires_at: float) -> SigningKey:
        """The key to sign with. It stays published at least until `expires_at`."""
        key = self._current(self._read())
        if key.needed_until < expires_at:
            with self._editing() as keys:
                key = self._current(keys)
                key.needed_until = max(key.needed_until, expires_at + _RESERVED_AHEAD)
        return key

    def rotate(self) -> float:
        """Returns when the next key starts to sign: now, unless it was published only just now."""
        self.prepare()
        with self._editing() as keys:
            now = self._clock()
            waiting = keys[-2].signs_from or 0.0
            if waiting > now:
                return waiting
            starts = keys[-1].signs_from = max(now, keys[-1].known_from)
            keys.append(SigningKey(known_from=math.ceil(now) + JWKS_MAX_AGE))
            return starts

    def _current(self, keys: list[SigningKey]) -> SigningKey:
        now = self._clock()
        started = [key for key in keys if key.signs_from is not None and key.signs_from <= now]
        return started[-1] if started else keys[0]  # None has started if the clock was set back.

    def _in_use(self, keys: list[SigningKey]) -> list[SigningKey]:
        current, now = keys.index(self._current(keys)), self._clock()
        return [key for key in keys[:current] if key.needed_until >= now] + keys[current:]

    def _read(self) -> list[SigningKey]:
        try:
            return _parsed(self._file.read() or b"")
        except ValidationError:  # Its text would quote the keys.
            raise KeysUnusable(
                f"{self._file} is damaged. Restore it, or delete it and restart to get new keys."
            ) from None

    def _write(self, keys: list[SigningKey]) -> None:
        self._file.replace(_KEYS.dump_json(keys, indent=2))

    @contextmanager
    def _editing(self) -> Iterator[list[SigningKey]]:
        keys = [key.model_copy() for key in self._read()]
        yield keys
        self._write(self._in_use(keys))
