"""Runs statements within one transaction."""

import sqlite3
import time
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from sqlalchemy import ClauseElement
from sqlalchemy.dialects import sqlite

_DIALECT = sqlite.dialect(paramstyle="named")
_NO_VALUES: Mapping[str, Any] = {}


@lru_cache(maxsize=256)
def _compile(statement: ClauseElement) -> tuple[str, dict[str, Any]]:
    compiled = statement.compile(dialect=_DIALECT)
    return str(compiled), dict(compiled.params or {})


class Transaction:
    """SQLAlchemy compiles each statement once, and the driver runs it directly.

    A warm call makes a dozen statements, and `Connection.execute` takes several times as long as
    SQLite does. So statements are module constants with `bindparam`s, and columns have types that
    need no conversion.
    """

    def __init__(self, connection: sqlite3.Connection, server: str) -> None:
        self._connection = connection
        self.server = server
        self.now = time.time()

    def execute(
        self, statement: ClauseElement, values: Mapping[str, Any] = _NO_VALUES
    ) -> sqlite3.Cursor:
        sql, constants = _compile(statement)
        return self._connection.execute(sql, {**constants, **values})

    def one(self, statement: ClauseElement, **values: Any) -> Any:
        """The first row, or None."""
        rows = self.all(statement, **values)
        return rows[0] if rows else None

    def all(self, statement: ClauseElement, **values: Any) -> list[Any]:
        return self.execute(statement, values).fetchall()
