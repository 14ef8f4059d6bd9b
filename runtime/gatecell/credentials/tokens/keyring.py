"""The keys that sign call tokens, in one file that servers and the CLI share.

The file always ends with a spare key, published but unused. Rotating puts the spare to work, so
a verifier that cached the key set already knows it. A key that no longer signs is kept until the
last token that it may have signed has expired.
"""

import fcntl
import math
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from gatecell.credentials import key_files
from gatecell.errors import GatecellError

JWKS_MAX_AGE = 300
"""For how many seconds a verifier may cache the key set."""

_RESERVED_AHEAD = 900.0  # Spares all but one mint in this many seconds a write to the disk.


class KeysUnusable(GatecellError):
    """The file of signing keys cannot be read or written."""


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
    def private(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(self.seed))


_KEYS = TypeAdapter(list[SigningKey])


class KeyRing:
    """Reads the file at every use, so a change by another process counts at once."""

    def __init__(self, folder: Path, clock: Callable[[], float]) -> None:
        self._path = folder / "keys.json"
        self._clock = clock
        self._parsed: tuple[bytes, list[SigningKey]] | None = None
        with self._explained():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._locked():
                if not self._path.exists():
                    self._write([SigningKey(signs_from=0.0), SigningKey()])
            self._read()

    def published(self) -> list[SigningKey]:
        with self._explained():
            return self._in_use(self._read())

    def signer(self, expires_at: float) -> SigningKey:
        """The key to sign with. It stays published at least until `expires_at`."""
        with self._explained():
            key = self._current(self._read())
            if key.needed_until < expires_at:
                with self._editing() as keys:
                    key = self._current(keys)
                    key.needed_until = max(key.needed_until, expires_at + _RESERVED_AHEAD)
            return key

    def rotate(self) -> float:
        """Returns when the next key starts to sign: now, unless it was published only just now."""
        with self._explained(), self._editing() as keys:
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
        text = self._path.read_bytes()
        if self._parsed is None or self._parsed[0] != text:
            self._parsed = text, _KEYS.validate_json(text)
        return self._parsed[1]

    def _write(self, keys: list[SigningKey]) -> None:
        key_files.OnDisk(self._path).replace(_KEYS.dump_json(keys, indent=2))

    @contextmanager
    def _editing(self) -> Iterator[list[SigningKey]]:
        with self._locked():
            keys = _KEYS.validate_json(self._path.read_bytes())
            yield keys
            self._write(self._in_use(keys))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        folder = os.open(self._path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise KeysUnusable(f"Cannot use {self._path}: {error.strerror}.") from error
        except ValidationError:  # Its text would quote the keys.
            raise KeysUnusable(
                f"{self._path} is damaged. Restore it, or delete it and restart to get new keys."
            ) from None
