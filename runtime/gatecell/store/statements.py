"""Compiles each statement once, for the database at hand."""

from functools import cache, lru_cache
from importlib import import_module
from typing import Any, Literal, NamedTuple

from sqlalchemy import ClauseElement, Dialect, Table

Kind = Literal["sqlite", "postgresql"]


class Upsert(NamedTuple):
    """Inserts a whole row, or replaces the one with its primary key."""

    table: Table


Statement = ClauseElement | Upsert


@lru_cache(maxsize=512)
def compiled(statement: Statement, kind: Kind) -> tuple[str, dict[str, Any]]:
    """The text, and every parameter with its constant or None."""
    if isinstance(statement, Upsert):
        table = statement.table
        insert = import_module(f"sqlalchemy.dialects.{kind}").insert(table)
        others = {c.name: insert.excluded[c.name] for c in table.c if not c.primary_key}
        statement = insert.on_conflict_do_update(index_elements=table.primary_key, set_=others)
    assert isinstance(statement, ClauseElement)
    result = statement.compile(dialect=_dialect(kind))
    return str(result), dict(result.params or {})


@cache
def _dialect(kind: Kind) -> Dialect:
    style = "named" if kind == "sqlite" else "pyformat"
    dialect: Dialect = import_module(f"sqlalchemy.dialects.{kind}").dialect(paramstyle=style)
    return dialect
