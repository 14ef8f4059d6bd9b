"""Signed statements about a chain, which someone who can only write the database cannot forge.

A seal fixes the chain up to one record. A checkpoint is a seal and no more; the seal of an erasure,
of retention or of a new key also says what was done.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import from_json, to_json
from sqlalchemy import bindparam, select

from gatecell.errors import GatecellError
from gatecell.store import servers
from gatecell.store.audit import chain
from gatecell.store.audit.chain import Kind
from gatecell.store.audit.lines import numbered
from gatecell.store.tables import audit
from gatecell.store.transaction import Transaction

KEY_FORM = "^[0-9a-f]{64}$"
PublicKey = Annotated[str, Field(pattern=KEY_FORM)]
SEALED = frozenset({Kind.CHECKPOINT, Kind.ERASURE, Kind.RETENTION})
_CONTEXT = b"gatecell audit seal 1\n"
_AT = select(audit.c.kind, audit.c.payload).where(
    audit.c.chain == bindparam("chain"), audit.c.seq == bindparam("seq")
)


class Seal(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    chain: str
    seq: int
    hash: str
    time: int
    """Whole seconds since the Unix epoch."""
    erased: tuple[int, ...] | None = None
    """The records whose payloads were erased."""
    removed: tuple[int, str] | None = None
    """Number and hash of the last record that retention removed."""
    successor: PublicKey | None = None
    predecessor: PublicKey | None = None
    key: PublicKey
    signature: str = ""

    @classmethod
    def within(cls, payload: str | None) -> "Seal | None":
        try:
            return cls.model_validate(from_json(payload or "")["seal"])
        except (ValueError, TypeError, KeyError):
            return None

    @property
    def text(self) -> str:
        return self.model_dump_json(exclude_none=True)

    @property
    def signed_bytes(self) -> bytes:
        return _CONTEXT + to_json(self.model_dump(exclude={"signature"}, exclude_none=True))

    def is_genuine(self) -> bool:
        """Whether `key` signed this. Whether that key deserves trust is another question."""
        try:
            key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(self.key))
            key.verify(bytes.fromhex(self.signature), self.signed_bytes)
        except (InvalidSignature, ValueError):
            return False
        return True


def public_key(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()


def append(
    tx: Transaction, key: Ed25519PrivateKey, kind: Kind, outcome: str | None = None, **says: Any
) -> Seal:
    """Seals the chain as it stands, and makes that seal its next record."""
    seq, head = chain.head(tx)
    seal = Seal(chain=tx.server, seq=seq, hash=head, time=int(tx.now), key=public_key(key), **says)
    seal = seal.model_copy(update={"signature": key.sign(seal.signed_bytes).hex()})
    chain.append(tx, kind, chain.About(), outcome, seal=seal.model_dump(exclude_none=True))
    return seal


def checkpoints(tx: Transaction, key: Ed25519PrivateKey) -> list[Seal]:
    """One for each chain, so that the last records of a server that died are signed too."""
    return [_checkpoint(tx.on(name), key) for name in servers.chains(tx)]


def _checkpoint(tx: Transaction, key: Ed25519PrivateKey) -> Seal:
    """The chain's last checkpoint, if nothing has happened since."""
    head = tx.one(_AT, chain=tx.server, seq=chain.head(tx)[0])
    seal = Seal.within(head["payload"]) if head and head["kind"] == Kind.CHECKPOINT else None
    if seal and seal.key == public_key(key) and seal.is_genuine():
        return seal
    return append(tx, key, Kind.CHECKPOINT)


def read(file: Path) -> Iterator[Seal]:
    """The checkpoints in a file, one to a line. Raises if there is none, or one is not genuine."""
    if not (lines := list(numbered(file))):
        raise GatecellError(f"{file} holds no checkpoint.")
    for number, text in lines:
        try:
            seal = Seal.model_validate_json(text)
        except ValidationError:
            raise GatecellError(f"{file}:{number}: not a checkpoint.") from None
        if not seal.is_genuine():
            raise GatecellError(f"{file}:{number}: the checkpoint's signature is wrong.")
        yield seal
