"""A transaction that makes few round trips: writes wait, and travel with the next query."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from gatecell.store.postgres.rows import to_database
from gatecell.store.statements import Statement, compiled
from gatecell.store.transaction import NO_VALUES, Site, Transaction

_FETCH = 100
_MOST_QUEUED = 1 << 20
_cursor_numbers = itertools.count()


class Answer(NamedTuple):
    """To the last statement of a round trip."""

    rows: list[Any]
    rowcount: int


class Wire:
    """The statements of one connection that have not been sent."""

    def __init__(self, bind: Callable[[str, Any], str], exchange: Callable[[str], Answer]) -> None:
        self.bind, self._exchange = bind, exchange
        self._queued: list[str] = []
        self._size = 0
        self.writes = 0
        self._last = Answer([], 0)

    def queue(self, sql: str) -> None:
        self._queued.append(sql)
        self._size += len(sql)
        if self._size > _MOST_QUEUED:
            self.send()

    def send(self, *last: str) -> Answer:
        queued, self._queued, self._size = [*self._queued, *last], [], 0
        if queued:
            self._last = self._exchange(";".join(queued))
        return self._last


class _Result:
    """Of a write, whose count must be asked before the next statement; or of a query."""

    def __init__(self, wire: Wire, query: str | None) -> None:
        self._wire, self._query = wire, query

    @property
    def rowcount(self) -> int:
        return self._wire.send().rowcount

    def __iter__(self) -> Iterator[Any]:
        name = f"rows_{next(_cursor_numbers)}"
        self._wire.queue(f"DECLARE {name} NO SCROLL CURSOR FOR {self._query}")
        more = True
        while more:
            rows = self._wire.send(f"FETCH {_FETCH} FROM {name}").rows
            more = len(rows) == _FETCH
            yield from rows

    def close(self) -> None:
        """A cursor ends with its transaction."""


class PostgresTransaction(Transaction):
    def __init__(self, site: Site, wire: Wire) -> None:
        super().__init__(site)
        self.wire = wire

    @property
    def changes(self) -> int:
        return self.wire.writes

    def execute(self, statement: Statement, values: Mapping[str, Any] = NO_VALUES) -> _Result:
        sql = self._bound(statement, values)
        if getattr(statement, "is_select", False):
            return _Result(self.wire, sql)
        self.wire.writes += 1
        self.wire.queue(sql)
        return _Result(self.wire, None)

    def all(self, statement: Statement, **values: Any) -> list[Any]:
        self.wire.writes += getattr(statement, "is_dml", False)
        return self.wire.send(self._bound(statement, values)).rows

    def _bound(self, statement: Statement, values: Mapping[str, Any]) -> str:
        sql, constants = compiled(statement, "postgresql")
        given = {name: to_database(values.get(name, value)) for name, value in constants.items()}
        return self.wire.bind(sql, given)
