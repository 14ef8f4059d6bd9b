"""API keys, by digest. The keys themselves are never stored."""

from typing import NamedTuple

from sqlalchemy import bindparam, insert, select, update

from gatecell.store.tables import keys
from gatecell.store.transaction import Transaction

ID_LENGTH = 12


class KeyRow(NamedTuple):
    digest: str
    name: str
    role: str
    created: float
    expires: float | None
    revoked: float | None

    @property
    def id(self) -> str:
        """Tells the keys of one name apart."""
        return self.digest[:ID_LENGTH]


_SELECT = select(*(keys.c[name] for name in KeyRow._fields))
_GET = _SELECT.where(keys.c.digest == bindparam("digest"))
_ALL = _SELECT.order_by(keys.c.name, keys.c.created)
_INSERT = insert(keys)
_REVOKE = update(keys).where(keys.c.digest == bindparam("key")).values(revoked=bindparam("now"))


def add(tx: Transaction, row: KeyRow) -> None:
    tx.execute(_INSERT, row._asdict())


def get(tx: Transaction, digest: str) -> KeyRow | None:
    found = tx.one(_GET, digest=digest)
    return KeyRow(*found) if found else None


def every(tx: Transaction) -> list[KeyRow]:
    return [KeyRow(*found) for found in tx.all(_ALL)]


def revoke(tx: Transaction, digest: str) -> None:
    tx.execute(_REVOKE, {"key": digest, "now": tx.now})
