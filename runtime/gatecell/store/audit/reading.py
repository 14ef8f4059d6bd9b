"""Reads records a page at a time, so that a slow reader holds neither memory nor a snapshot."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, bindparam, func, select

from gatecell.errors import Conflict
from gatecell.store.database import Store
from gatecell.store.tables import audit
from gatecell.store.transaction import Cursor

Record = dict[str, Any]
"""A row of the audit table."""

_PAGE_ROWS, _PAGE_BYTES = 2000, 4_000_000
_POLL = 0.2
_ENDS = select(*(select(end(audit.c.id)).scalar_subquery() for end in (func.min, func.max)))
_COLUMNS = tuple(audit.c.keys())


@dataclass(frozen=True)
class Filter:
    """A record must match every field that is given."""

    run: str | None = None
    caller: str | None = None
    tool: str | None = None
    outcome: str | None = None
    call: str | None = None
    subject: str | None = None
    kind: str | None = None
    since: float | None = None
    until: float | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        given = {name: value for name, value in vars(self).items() if value is not None}
        bounds = []
        if "since" in given:
            bounds.append(audit.c.time >= given.pop("since"))
        if "until" in given:
            bounds.append(audit.c.time < given.pop("until"))
        return bounds + [audit.c[name] == value for name, value in given.items()]


EVERYTHING = Filter()


def records(store: Store, only: Filter = EVERYTHING) -> Iterator[Record]:
    """Oldest first, up to the end of the log as it is when the reader gets there."""
    with store.reading(settled=True) as tx:
        first = tx.one(_ENDS)[0] or 0
    after = None
    for page, start, end in _pages(store, only, first - 1):
        if only == EVERYTHING and after is not None and start > after + 1:
            raise Conflict("Retention removed records before they could be read. Try again.")
        yield from page
        after = end


def last(store: Store, only: Filter, count: int, follow: bool = False) -> Iterator[Record]:
    """The last `count` records, oldest first; with `follow`, also each one that comes later."""
    newest = select(audit.c.id).where(*only.conditions()).order_by(audit.c.id.desc()).limit(count)
    with store.reading(settled=True) as tx:
        end, first = tx.one(_ENDS)[1], tx.one(select(func.min(newest.subquery().c.id)))[0]
    after = (end or 0) if first is None else first - 1
    while True:
        for page, _, end in _pages(store, only, after):
            yield from page
            after = end
        if not follow:
            return
        time.sleep(_POLL)


def take(cursor: Cursor, rows: int, size: int) -> tuple[list[Any], bool]:
    """Rows up to either bound, and whether more may follow. The last column is the row's size."""
    taken = []
    with closing(cursor):
        for row in cursor:
            taken.append(row)
            size -= row[-1] or 0
            if size <= 0 or len(taken) >= rows:
                return taken, True
    return taken, False


def _pages(store: Store, only: Filter, after: int) -> Iterator[tuple[list[Record], int, int]]:
    """Each page, with the id at which the log then started and the id up to which it was read."""
    statement = (
        select(audit, func.length(audit.c.payload))
        .where(audit.c.id > bindparam("after"), *only.conditions())
        .order_by(audit.c.id)
    )
    more = True
    while more:
        with store.reading(settled=True) as tx:
            start, end = tx.one(_ENDS)
            rows, more = take(tx.execute(statement, {"after": after}), _PAGE_ROWS, _PAGE_BYTES)
        after = rows[-1]["id"] if more else end or after
        yield [dict(zip(_COLUMNS, row, strict=False)) for row in rows], start or 0, after
