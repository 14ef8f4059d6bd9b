"""Counts of calls, and samples of their results, for charts."""

from collections import Counter

from sqlalchemy import BigInteger, bindparam, cast, func, literal_column, select

from gatecell.store.tables import audit, calls
from gatecell.store.transaction import Transaction

_BETWEEN = (calls.c.id >= bindparam("first"), calls.c.id < bindparam("end"))
_EDGE = select(calls.c.id).where(*_BETWEEN).order_by(calls.c.id).limit(1).offset(bindparam("size"))
_COUNT = select(func.count()).where(*_BETWEEN)
_NOT_OK = (
    select(calls.c.outcome, func.count())
    .where(*_BETWEEN, calls.c.outcome != literal_column("'ok'"))
    .group_by(calls.c.outcome)
)
_UNDER_WAY = select(calls.c.id, calls.c.outcome).where(calls.c.ended.is_(None))
_SEED = select(cast(bindparam("first"), BigInteger).label("id")).cte(recursive=True)
_NEXT = _SEED.c.id + bindparam("stride")
_PROBES = _SEED.union_all(select(_NEXT).where(bindparam("end") > _NEXT))
_SAMPLE = select(audit.c.payload).where(
    audit.c.id.in_(select(_PROBES.c.id)), audit.c.kind == "result", audit.c.payload.is_not(None)
)


def count(tx: Transaction, first: str, end: str, size: int) -> tuple[Counter[str], str | None]:
    """The outcomes of at most `size` calls from the id `first`, and the id to go on from.

    Calls that have no outcome yet count as `ok`, since telling them apart would read every row.
    """
    edge = tx.one(_EDGE, first=first, end=end, size=size)
    total = size if edge else tx.one(_COUNT, first=first, end=end)[0]
    found = Counter(dict(map(tuple, tx.all(_NOT_OK, first=first, end=edge[0] if edge else end))))
    found["ok"] = total - found.total()
    return found, edge[0] if edge else None


def under_way(tx: Transaction) -> list[str]:
    """The ids of the calls that have no outcome yet."""
    return [call for call, outcome in tx.all(_UNDER_WAY) if outcome is None]


def results(tx: Transaction, ids: range) -> list[str]:
    """The payloads of the result records among these ids, of which there is at least one."""
    return [row[0] for row in tx.all(_SAMPLE, first=ids.start, end=ids.stop, stride=ids.step)]
