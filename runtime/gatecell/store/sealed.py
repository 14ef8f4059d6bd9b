"""Signing keys that servers share, as `credentials.key_files` has encrypted them."""

from sqlalchemy import bindparam, select

from gatecell.store.statements import Upsert
from gatecell.store.tables import sealed
from gatecell.store.transaction import Transaction

_GET = select(sealed.c.content).where(sealed.c.name == bindparam("name"))
_PUT = Upsert(sealed)


def get(tx: Transaction, name: str) -> bytes | None:
    found = tx.one(_GET, name=name)
    return found[0] if found else None


def put(tx: Transaction, name: str, content: bytes) -> None:
    tx.execute(_PUT, {"name": name, "content": content})
