"""The key that signs the audit log.

Its file holds the private key, then the public keys of those before it, one to a line. It is read
at each use, within the write that signs, so that no server signs with a key that was replaced.
"""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from gatecell.credentials import key_files
from gatecell.credentials.key_files import AUDIT, KeysUnusable
from gatecell.store import servers
from gatecell.store.audit import seals
from gatecell.store.audit.chain import Kind
from gatecell.store.transaction import Transaction


def signer(tx: Transaction) -> Ed25519PrivateKey:
    """Makes the key if there is none."""
    found = _read(tx)
    return found[0] if found else _write(tx, Ed25519PrivateKey.generate(), [])


def public_keys(tx: Transaction) -> list[str]:
    """The current key first. Empty if nothing has been signed yet."""
    found = _read(tx)
    return [seals.public_key(found[0]), *found[1]] if found else []


def sign(tx: Transaction) -> list[seals.Seal]:
    """Checkpoints of all that is recorded."""
    return seals.checkpoints(tx, signer(tx))


def rotate(tx: Transaction) -> str:
    """Each key signs for the other, so whoever trusts one of them can check the whole log."""
    old, new = signer(tx), Ed25519PrivateKey.generate()
    for chain in map(tx.on, servers.chains(tx)):
        seals.append(chain, old, Kind.CHECKPOINT, "retired", successor=seals.public_key(new))
        seals.append(chain, new, Kind.CHECKPOINT, "rotated", predecessor=seals.public_key(old))
    return seals.public_key(_write(tx, new, public_keys(tx)))


def _read(tx: Transaction) -> tuple[Ed25519PrivateKey, list[str]] | None:
    file = key_files.within(tx, AUDIT)
    if (content := file.read()) is None:
        return None
    try:
        private, *earlier = content.decode().split()
        return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(private)), earlier
    except ValueError:
        raise KeysUnusable(
            f"{file} is damaged. Restore it, or delete it to get a new key."
        ) from None


def _write(tx: Transaction, key: Ed25519PrivateKey, earlier: list[str]) -> Ed25519PrivateKey:
    lines = (key.private_bytes_raw().hex(), *earlier, "")
    key_files.within(tx, AUDIT).replace("\n".join(lines).encode())
    return key
