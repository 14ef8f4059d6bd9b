"""Counts of calls, and samples of their results, for charts."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import BigInteger, bindparam, cast, func, literal_column, select

from gatecell.store.tables import audit, calls
from gatecell.store.transaction import Transaction
from gatecell.store.views import lists

_BETWEEN = (calls.c.id >= bindparam("first"), calls.c.id < bindparam("end"))
_EDGE = select(calls.c.id).where(*_BETWEEN).order_by(calls.c.id).limit(1).offset(bindparam("size"))
_COUNT = select(func.count()).where(*_BETWEEN)
_IS_NOT_OK = calls.c.outcome != literal_column("'ok'")
_NOT_OK = select(calls.c.outcome, func.count()).where(*_BETWEEN, _IS_NOT_OK).group_by("outcome")
_FIRST, _END = lists.columns(2)
_IN_SPAN = (calls.c.id >= _FIRST, calls.c.id < _END)
_COUNTS = select(lists.PLACE, select(func.count()).where(*_IN_SPAN).scalar_subquery())
_EACH_NOT_OK = (
    select(lists.PLACE, calls.c.outcome, func.count())
    .where(*_IN_SPAN, _IS_NOT_OK)
    .group_by(lists.PLACE, calls.c.outcome)
)
_UNDER_WAY = select(calls.c.id, calls.c.outcome).where(calls.c.ended.is_(None))
_RANGE = zip(("id", "stop", "step"), lists.columns(3), strict=True)
_SEED = select(*(cast(text, BigInteger).label(name) for name, text in _RANGE)).cte(recursive=True)
_NEXT = _SEED.c.id + _SEED.c.step
_PROBES = _SEED.union_all(select(_NEXT, _SEED.c.stop, _SEED.c.step).where(_SEED.c.stop > _NEXT))
_SAMPLE = select(audit.c.id, audit.c.payload).where(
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


def count_whole(tx: Transaction, spans: Sequence[tuple[str, str]]) -> list[Counter[str]]:
    """Like `count`, for many spans and with no bound: only for a store that is off the loop."""
    given = lists.packed(spans)
    found = {place: Counter(ok=total) for place, total in tx.all(_COUNTS, **given)}
    for place, outcome, so_many in tx.all(_EACH_NOT_OK, **given):
        found[place].update({outcome: so_many, "ok": -so_many})
    return [+found[place] for place in range(len(spans))]


def under_way(tx: Transaction) -> list[str]:
    """The ids of the calls that have no outcome yet."""
    return [call for call, outcome in tx.all(_UNDER_WAY) if outcome is None]


def results(tx: Transaction, ranges: Sequence[range]) -> list[tuple[int, str]]:
    """The id and payload of each result record in these ranges, none of which is empty."""
    return tx.all(_SAMPLE, **lists.packed([(ids.start, ids.stop, ids.step) for ids in ranges]))
