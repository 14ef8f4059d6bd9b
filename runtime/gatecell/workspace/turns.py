"""Whatever may write to a workspace takes its turn, in order of arrival."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Self, TypeVar

T = TypeVar("T")


class Turn:
    """A place in one run's line. Whoever joins must leave."""

    def __init__(self, came_at_once: bool, on_leave: Callable[["Turn"], None]) -> None:
        self.came_at_once = came_at_once
        self.come = asyncio.Event()
        self.pack = 0
        """A pack that its holder writes, and that may not be on record yet."""
        self._on_leave = on_leave

    def leave(self) -> None:
        self._on_leave(self)

    async def __aenter__(self) -> Self:
        try:
            await self.come.wait()
        except BaseException:
            self.leave()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self.leave()


class Turns:
    def __init__(self) -> None:
        self._lines: dict[tuple[str, str], deque[Turn]] = {}

    def join(self, caller: str, run: str) -> Turn:
        line = self._lines.setdefault((caller, run), deque())

        def leave(turn: Turn) -> None:
            line.remove(turn)
            if line:
                line[0].come.set()
            else:
                del self._lines[caller, run]

        line.append(Turn(not line, leave))
        line[0].come.set()
        return line[-1]

    def taken(self, caller: str, run: str) -> bool:
        return (caller, run) in self._lines

    def packs_in_use(self) -> set[int]:
        return {line[0].pack for line in self._lines.values()}


async def to_the_end(work: Awaitable[T]) -> T:
    """Puts off a cancellation until `work` is over, so that no write outlives its turn."""
    future = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        await asyncio.gather(future, return_exceptions=True)
        raise
