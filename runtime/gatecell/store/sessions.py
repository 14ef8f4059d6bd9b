"""The console's sessions and one-time links, by digest."""

from typing import NamedTuple

from sqlalchemy import bindparam, delete, insert, select

from gatecell.store.tables import sessions
from gatecell.store.transaction import Transaction

LOCKS = ("sessions",)
"""For writes of this table, which then make no call on any server wait."""


class SessionRow(NamedTuple):
    digest: str
    key: str
    """The digest of the API key that it stands for."""
    kind: str
    expires: float


_THIS = sessions.c.digest == bindparam("digest")
_GET = select(*(sessions.c[name] for name in SessionRow._fields)).where(_THIS)
_INSERT = insert(sessions)
_DELETE = delete(sessions).where(_THIS)
_DELETE_EXPIRED = delete(sessions).where(sessions.c.expires <= bindparam("now"))


def add(tx: Transaction, row: SessionRow) -> None:
    tx.execute(_DELETE_EXPIRED, {"now": tx.now})
    tx.execute(_INSERT, row._asdict())


def get(tx: Transaction, digest: str) -> SessionRow | None:
    found = tx.one(_GET, digest=digest)
    return SessionRow(*found) if found else None


def remove(tx: Transaction, digest: str) -> None:
    tx.execute(_DELETE, {"digest": digest})
