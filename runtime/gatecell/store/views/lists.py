"""Lets one statement answer for many intervals, since on PostgreSQL each is a round trip."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Integer, Text, bindparam, cast, func, literal_column, select

_WIDTH = 19
_SEED = select(cast(literal_column("0"), Integer).label("n")).cte("places", recursive=True)
PLACE = _SEED.union_all(select(_SEED.c.n + 1).where(bindparam("count") > _SEED.c.n + 1)).c.n
"""Counts from 0 to below the parameter `count`, which is at least 1."""


def packed(rows: Sequence[Iterable[object]]) -> dict[str, Any]:
    """The parameters for `columns`. Text of a fixed width is a list that both databases read."""
    text = "".join(str(value).ljust(_WIDTH) for row in rows for value in row)
    return {"list": text, "count": len(rows)}


def columns(count: int) -> list[ColumnElement[str]]:
    """The values of the row at `PLACE`."""
    text = bindparam("list", type_=Text)
    return [
        func.trim(func.substr(text, (PLACE * count + n) * _WIDTH + 1, _WIDTH)) for n in range(count)
    ]
