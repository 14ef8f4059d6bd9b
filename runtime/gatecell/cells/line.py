"""The calls that wait for a cell, served in turns between callers."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from gatecell.cells.backend import Spec
from gatecell.cells.cell import Cell


@dataclass(eq=False)
class Waiter:
    caller: str
    spec: Spec
    cell: asyncio.Future[Cell]


class Line:
    def __init__(self) -> None:
        # Both levels keep their order: callers by whose turn is next, calls by arrival.
        self._callers: dict[str, dict[Waiter, None]] = {}

    def __bool__(self) -> bool:
        return bool(self._callers)

    def __iter__(self) -> Iterator[Waiter]:
        """Every caller's first call, then every caller's second, and so on."""
        for turn in zip_longest(*self._callers.values()):
            yield from (waiter for waiter in turn if waiter and not waiter.cell.done())

    def join(self, waiter: Waiter) -> None:
        self._callers.setdefault(waiter.caller, {})[waiter] = None

    def leave(self, waiter: Waiter) -> None:
        waiting = self._callers.get(waiter.caller, {})
        waiting.pop(waiter, None)
        if not waiting:
            self._callers.pop(waiter.caller, None)

    def take(self, spec: Spec) -> Waiter | None:
        """The next call that a cell of `spec` can serve. Its caller goes to the back."""
        waiter = next((waiter for waiter in self if waiter.spec == spec), None)
        if waiter:
            self._callers[waiter.caller] = self._callers.pop(waiter.caller)
            self.leave(waiter)
        return waiter
