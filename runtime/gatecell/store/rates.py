"""Sliding windows that several servers count in. A row is one call, until it leaves its window."""

from sqlalchemy import BigInteger, Text, bindparam, delete, func, insert, select

from gatecell.store.tables import rates
from gatecell.store.transaction import Transaction

_THIS = rates.c.key == bindparam("key", type_=Text)
_LAST = select(func.coalesce(func.max(rates.c.number), 0).label("number")).where(_THIS).subquery()
_OLDEST = rates.c.number == _LAST.c.number + 1 - bindparam("calls", type_=BigInteger)
_WINDOW = select(_LAST.c.number, select(rates.c.ends).where(_THIS, _OLDEST).scalar_subquery())
_ADD = insert(rates)
_SWEEP = delete(rates).where(rates.c.ends < bindparam("now"))


def window(tx: Transaction, key: str, calls: int) -> tuple[int, float]:
    """The number of the last call counted, and when there is room for one more."""
    last, frees = tx.one(_WINDOW, key=key, calls=calls)
    return last, frees or 0.0


def add(tx: Transaction, key: str, number: int, period: float) -> None:
    tx.execute(_ADD, {"key": key, "number": number, "ends": tx.now + period})


def sweep(tx: Transaction) -> None:
    tx.execute(_SWEEP, {"now": tx.now})
