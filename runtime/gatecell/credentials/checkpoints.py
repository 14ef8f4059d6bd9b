"""The key that signs the audit log, in the state folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from gatecell.credentials import key_files
from gatecell.errors import GatecellError
from gatecell.store.audit import seals
from gatecell.store.audit.chain import Kind
from gatecell.store.transaction import Transaction


class AuditKey:
    """The file holds the private key, then the public keys of those before it, one to a line.

    It is read at each use. `signer` and `rotate` belong inside a write to the store, whose lock
    keeps two processes from making a key at once, and a server from signing with a replaced one.
    """

    def __init__(self, state: Path) -> None:
        self._file = state / "audit.key"

    def signer(self) -> Ed25519PrivateKey:
        if not self._file.exists():
            self._write(Ed25519PrivateKey.generate(), [])
        return self._read()[0]

    def public_keys(self) -> list[str]:
        """The current key first. Empty if nothing has been signed yet."""
        if not self._file.exists():
            return []
        key, earlier = self._read()
        return [seals.public_key(key), *earlier]

    def rotate(self, tx: Transaction) -> str:
        """Each key signs for the other, so whoever trusts one of them can check the whole log."""
        old, new = self.signer(), Ed25519PrivateKey.generate()
        seals.append(tx, old, Kind.CHECKPOINT, "retired", successor=seals.public_key(new))
        seals.append(tx, new, Kind.CHECKPOINT, "rotated", predecessor=seals.public_key(old))
        self._write(new, self.public_keys())
        return seals.public_key(new)

    def _read(self) -> tuple[Ed25519PrivateKey, list[str]]:
        with self._explained():
            private, *earlier = self._file.read_text().split()
            return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(private)), earlier

    def _write(self, key: Ed25519PrivateKey, earlier: list[str]) -> None:
        with self._explained():
            lines = (key.private_bytes_raw().hex(), *earlier, "")
            key_files.replace(self._file, "\n".join(lines).encode())

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise GatecellError(f"Cannot use {self._file}: {error.strerror}.") from None
        except ValueError:
            raise GatecellError(
                f"{self._file} is damaged. Restore it, or delete it to get a new key."
            ) from None
