"""Where signing keys are kept: in the state folder, or encrypted in a shared store.

Whoever can only read or write the database must not be able to sign. Changes belong inside a write
to the store, whose lock keeps two processes from making a key at once.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from gatecell import paths
from gatecell.errors import GatecellError
from gatecell.store import sealed
from gatecell.store.transaction import Transaction

AUDIT, TOKENS = NAMES = ("audit.key", "tokens/keys.json")
_NONCE = 12


class KeysUnusable(GatecellError):
    """Signing keys cannot be read or written."""


class KeyFile(Protocol):
    """Its `str` says where it is."""

    def read(self) -> bytes | None: ...

    def replace(self, content: bytes) -> None: ...


def within(tx: Transaction, name: str) -> KeyFile:
    secret = tx.site.secret
    return _Sealed(tx, name, secret) if secret else OnDisk(tx.site.folder / name)


class OnDisk:
    def __init__(self, file: Path) -> None:
        self._file = file

    def __str__(self) -> str:
        return str(self._file)

    def read(self) -> bytes | None:
        with self._explained():
            return self._file.read_bytes() if paths.exists(self._file) else None

    def replace(self, content: bytes) -> None:
        """For its owner's eyes only, in one step, and on disk when this returns."""
        with self._explained():
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._file.parent, delete=False) as draft:
                draft.write(content)
                draft.flush()
                os.fsync(draft.fileno())
            os.replace(draft.name, self._file)
            folder = os.open(self._file.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise KeysUnusable(f"Cannot use {self._file}: {error.strerror}.") from None


class _Sealed:
    def __init__(self, tx: Transaction, name: str, secret: bytes) -> None:
        self._tx, self._name, self._cipher = tx, name, AESGCM(secret)

    def __str__(self) -> str:
        return f"The row {self._name!r} of the table `sealed`"

    def read(self) -> bytes | None:
        if (stored := sealed.get(self._tx, self._name)) is None:
            return None
        try:
            return self._cipher.decrypt(stored[:_NONCE], stored[_NONCE:], self._name.encode())
        except (InvalidTag, ValueError):
            raise KeysUnusable(
                "store.key is not the secret that this store's signing keys were encrypted with."
                " Give every server the same one."
            ) from None

    def replace(self, content: bytes) -> None:
        nonce = os.urandom(_NONCE)
        encrypted = self._cipher.encrypt(nonce, content, self._name.encode())
        sealed.put(self._tx, self._name, nonce + encrypted)
