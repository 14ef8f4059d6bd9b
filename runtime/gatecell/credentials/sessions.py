"""The console's sessions and one-time links. Each stands for an API key, and ends with it."""

import secrets

from gatecell.credentials.keys import Principal, Role, digest_of, holder_of
from gatecell.errors import Forbidden, Unauthenticated
from gatecell.store import sessions
from gatecell.store.audit import chain
from gatecell.store.keys import ID_LENGTH
from gatecell.store.sessions import SessionRow
from gatecell.store.transaction import Transaction
from gatecell.units import HOUR, MINUTE

LINK_LIFETIME, SESSION_LIFETIME = 15 * MINUTE, 12 * HOUR
_LINK, _SESSION = "gcl_", "gcs_"


def new_link(tx: Transaction, key: str) -> str:
    """A token that `sign_in` takes once, in place of the key."""
    _person(tx, digest_of(key))
    return _issue(tx, _LINK, digest_of(key), LINK_LIFETIME)


def check(tx: Transaction, key_or_link: str) -> tuple[str, Principal]:
    """The digest and the holder of the key that `sign_in` would use. Writes nothing."""
    key = digest_of(key_or_link)
    if key_or_link.startswith(_LINK):
        key = _key_behind(tx, _LINK, key_or_link, "This link has been used, or has expired.")
    return key, _person(tx, key)


def sign_in(tx: Transaction, key_or_link: str) -> str:
    """Returns the token of a new session."""
    key, who = check(tx, key_or_link)
    by_link = key_or_link.startswith(_LINK)
    if by_link:
        sessions.remove(tx, digest_of(key_or_link))
    details = {"name": who.name, "role": who.role, "key_id": key[:ID_LENGTH], "by_link": by_link}
    chain.append(tx, chain.Kind.KEY, chain.About(), "signed_in", **details)
    return _issue(tx, _SESSION, key, SESSION_LIFETIME)


def holder(tx: Transaction, session: str) -> Principal:
    return _person(tx, _key_behind(tx, _SESSION, session, "Your session has ended."))


def sign_out(tx: Transaction, session: str) -> None:
    sessions.remove(tx, digest_of(session))


def _issue(tx: Transaction, kind: str, key: str, lifetime: float) -> str:
    token = kind + secrets.token_hex(32)
    sessions.add(tx, SessionRow(digest_of(token), key, kind, tx.now + lifetime))
    return token


def _key_behind(tx: Transaction, kind: str, token: str, otherwise: str) -> str:
    row = sessions.get(tx, digest_of(token))
    if row is None or row.kind != kind or row.expires <= tx.now:
        raise Unauthenticated(otherwise)
    return row.key


def _person(tx: Transaction, key: str) -> Principal:
    who = holder_of(tx, key)
    if who.role is Role.CALLER:
        raise Forbidden("This is a caller's key. The console needs the role approver or admin.")
    return who
