"""Searches the audit log from its end, a stretch at a time."""

import time
from collections.abc import Mapping
from contextlib import closing
from functools import lru_cache
from typing import Any

from sqlalchemy import (
    BigInteger,
    ClauseElement,
    ColumnElement,
    Double,
    Select,
    Text,
    bindparam,
    case,
    cast,
    func,
    literal_column,
    or_,
    select,
)

from gatecell.store.audit.reading import Record
from gatecell.store.tables import audit
from gatecell.store.transaction import Transaction
from gatecell.store.views.lists import PLACE

CLOCK_SLACK = 10.0
"""Ids grow with time, but for commits that overtake each other and a clock that is corrected."""
_ORDINARY = {"outcome": ("ok", "allowed"), "kind": ("decision", "result")}
"""The index of these columns leaves out what every call writes."""
_INDEXED = ("run", "subject", "outcome", "kind", "tool", "caller")
_HEADER = ("id", "time", "kind", "outcome", "caller", "run", "call", "tool", "subject")
_FIELDS = (*_HEADER, "payload")
_LISTED = select(*audit.c[_HEADER], func.substr(audit.c.payload, 1, bindparam("longest")))
_LISTED_ONE = _LISTED.where(audit.c.id == bindparam("id"))
_LONGEST_STRETCH = 0.004
"""Seconds. A count of rows is no bound by itself, since a payload may hold a megabyte."""
_BETWEEN = (audit.c.id >= bindparam("floor"), audit.c.id < bindparam("before"))
_ONE = select(audit).where(audit.c.id == bindparam("id"))
_TIME = select(audit.c.time).where(audit.c.id >= bindparam("id")).order_by(audit.c.id).limit(1)
_LAST = select(func.max(audit.c.id))


def _bisection() -> Select[Any]:
    first = select(func.min(audit.c.id)).scalar_subquery()
    ends = cast(first, BigInteger), cast(_LAST.scalar_subquery() + 1, BigInteger)
    span = select(PLACE, ends[0].label("low"), ends[1].label("high")).cte(recursive=True)
    middle = (span.c.low + span.c.high) // 2
    at_middle = select(audit.c.time).where(audit.c.id >= middle).order_by(audit.c.id).limit(1)
    moment = bindparam("moment", type_=Double) + span.c.n * bindparam("every", type_=Double)
    early = at_middle.correlate(span).scalar_subquery() < moment
    low, high = (
        case((early, middle + 1), else_=span.c.low),
        case((early, span.c.high), else_=middle),
    )
    spans = span.union_all(select(span.c.n, low, high).where(span.c.low < span.c.high))
    return select(func.max(spans.c.low)).group_by(spans.c.n).order_by(spans.c.n)


_FIRST_AT = _bisection()


def first_at(tx: Transaction, moment: float) -> int:
    """The id at which the log reaches `moment`."""
    return firsts_from(tx, moment, 0, 1)[0]


def firsts_from(tx: Transaction, moment: float, every: float, count: int) -> list[int]:
    """`first_at` of `count` moments, `every` so many seconds."""
    return [low or 0 for (low,) in tx.all(_FIRST_AT, moment=moment, every=every, count=count)]


def end(tx: Transaction) -> int:
    """The id after the last."""
    return (tx.one(_LAST)[0] or 0) + 1


def time_at(tx: Transaction, record: int) -> float | None:
    found = tx.one(_TIME, id=record)
    return found[0] if found else None


def get(tx: Transaction, record: int) -> Record | None:
    found = tx.one(_ONE, id=record)
    return dict(zip(audit.c.keys(), found, strict=True)) if found else None


def stretch(
    tx: Transaction, wanted: Mapping[str, Any], floor: int, before: int, size: int, most: int
) -> tuple[list[Record], int | None]:
    """The newest matches among `size` candidates below `before`, and the `before` to go on with.

    `wanted` holds fields of a `Filter`; `text` and `quoted`, of which a record must contain one;
    and `longest`, the length to which payloads are cut.
    """
    values = {**wanted, "floor": floor, "before": before, "size": size, "most": most}
    usable = [n for n in _INDEXED if n in wanted and wanted[n] not in _ORDINARY.get(n, ())]
    edges = {index: tx.one(_edge(index), **values) for index in usable or [""]}
    # The index whose candidates reach furthest back rules out the most.
    index = min(edges, key=lambda name: edges[name][0] if edges[name] else 0)
    found: list[Record] = []
    deadline = None
    with closing(tx.execute(_matches(index, frozenset(wanted)), values)) as rows:
        for row in rows:
            deadline = deadline or time.monotonic() + _LONGEST_STRETCH
            if "text" not in wanted:
                found.append(dict(zip(_FIELDS, row, strict=True)))
            elif row[1]:
                whole = tx.one(_LISTED_ONE, id=row[0], longest=wanted["longest"])
                found.append(dict(zip(_FIELDS, whole, strict=True)))
            if len(found) == most or time.monotonic() > deadline:
                return found, row[0]
    return found, edges[index][0] if edges[index] else None


@lru_cache
def _candidates(index: str) -> Select[Any]:
    ids = select(audit.c.id).where(*_BETWEEN).order_by(audit.c.id.desc())
    if not index:
        return ids
    # A database uses an index of some rows only if the statement spells out its condition.
    unusual = (audit.c[index] != literal_column(f"'{word}'") for word in _ORDINARY.get(index, ()))
    return ids.where(audit.c[index] == bindparam(index), *unusual)


@lru_cache
def _edge(index: str) -> Select[Any]:
    return _candidates(index).limit(1).offset(bindparam("size") - 1)


@lru_cache
def _matches(index: str, given: frozenset[str]) -> ClauseElement:
    conditions: list[ColumnElement[bool]] = [
        audit.c[name] == bindparam(name) for name in _HEADER if name in given - {index}
    ]
    if "since" in given:
        conditions.append(audit.c.time >= bindparam("since"))
    if "until" in given:
        conditions.append(audit.c.time < bindparam("until"))
    among = _candidates(index).limit(bindparam("size")).correlate(None)
    matches = _LISTED.where(audit.c.id.in_(among), *conditions).order_by(audit.c.id.desc())
    if "text" not in given:
        return matches.limit(bindparam("most"))
    whole: ColumnElement[str] = func.coalesce(audit.c.payload, "")
    for name in _HEADER[2:-1]:
        whole = func.coalesce(audit.c[name], "") + "\n" + whole
    spellings = (bindparam(name, type_=Text) for name in given & {"text", "quoted"})
    # Rows without the text come back too, so that the reader can stop between any two.
    contains = or_(*(whole.icontains(spelling, escape="/") for spelling in spellings))
    return matches.with_only_columns(audit.c.id, contains)
