"""API keys: made once, stored as digests, and checked on every request."""

import hashlib
import secrets
from enum import StrEnum
from typing import NamedTuple

from gatecell.errors import Conflict, NotFound, Unauthenticated
from gatecell.store import keys
from gatecell.store.audit import chain
from gatecell.store.keys import KeyRow
from gatecell.store.transaction import Transaction


class Role(StrEnum):
    CALLER = "caller"
    APPROVER = "approver"
    ADMIN = "admin"


class Principal(NamedTuple):
    """Who holds a key. A caller's name is its entry under `callers:`."""

    name: str
    role: Role


def create(tx: Transaction, holder: Principal, lifetime: float | None = None) -> str:
    """Returns a new key. A name may have several, for rotation, but only ever one role."""
    for other in keys.every(tx):
        if other.name == holder.name and other.role != holder.role:
            raise Conflict(
                f"The name {holder.name!r} has the role {other.role}, and a name keeps one role so"
                " that no caller can approve its own calls. Choose another name."
            )
    key = f"gck_{secrets.token_hex(32)}"
    expires = None if lifetime is None else tx.now + lifetime
    row = KeyRow(digest_of(key), holder.name, holder.role, tx.now, expires, None)
    keys.add(tx, row)
    _record(tx, "created", row)
    return key


def revoke(tx: Transaction, name_or_id: str) -> list[KeyRow]:
    """Revokes one key by its id, or all the keys of a name, and returns them."""
    found = [row for row in keys.every(tx) if name_or_id in (row.name, row.id) and not row.revoked]
    if not found:
        raise NotFound(f"No key in force has the name or id {name_or_id!r}.")
    for row in found:
        keys.revoke(tx, row.digest)
        _record(tx, "revoked", row)
    return found


def authenticate(tx: Transaction, key: str) -> Principal:
    return holder_of(tx, digest_of(key))


def holder_of(tx: Transaction, digest: str) -> Principal:
    row = keys.get(tx, digest)
    if row is None:
        raise Unauthenticated("This API key is not known.")
    if row.revoked is not None:
        raise Unauthenticated("This API key was revoked.")
    if row.expires is not None and row.expires <= tx.now:
        raise Unauthenticated("This API key has expired.")
    return Principal(row.name, Role(row.role))


def id_of(key: str) -> str:
    return digest_of(key)[: keys.ID_LENGTH]


def digest_of(key: str) -> str:
    """A key is 256 random bits, so a slow or salted hash would add nothing."""
    return hashlib.sha256(key.encode()).hexdigest()


def _record(tx: Transaction, action: str, row: KeyRow) -> None:
    details = {"name": row.name, "role": row.role, "key_id": row.id, "expires": row.expires}
    chain.append(tx, chain.Kind.KEY, chain.About(), action, **details)
