"""Values on their way to PostgreSQL, and rows on their way back.

PostgreSQL's text cannot hold NUL, and a model's can. It is stored escaped, so that a record reads
back as it was hashed and no caller can fail the commit that it shares with others.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

_ESCAPE = "\uffff"
_ESCAPED = re.compile(f"{_ESCAPE}(.)")


def to_database(value: Any) -> Any:
    if isinstance(value, str):
        # An enum is sent as its value, where the driver would send its name.
        return str.__str__(value).replace(_ESCAPE, _ESCAPE * 2).replace("\0", f"{_ESCAPE}0")
    return int(value) if isinstance(value, bool) else value


def by_position_and_name(cursor: Any) -> Callable[[Sequence[Any]], tuple[Any, ...]]:
    """A row factory for the driver."""
    result = cursor.pgresult
    row = _row_type(tuple(map(result.fname, range(result.nfields))) if result else ())
    return lambda values: row(map(_from_database, values))


def _from_database(value: Any) -> Any:
    if type(value) is str and _ESCAPE in value:
        return _ESCAPED.sub(lambda found: "\0" if found[1] == "0" else _ESCAPE, value)
    return value


@lru_cache(maxsize=256)
def _row_type(names: tuple[bytes, ...]) -> type[tuple[Any, ...]]:
    positions = {name.decode(): position for position, name in enumerate(names)}

    class Row(tuple[Any, ...]):
        __slots__ = ()

        def __getitem__(self, key: Any) -> Any:
            return super().__getitem__(positions[key] if type(key) is str else key)

        def keys(self) -> list[str]:
            return list(positions)

    return Row
