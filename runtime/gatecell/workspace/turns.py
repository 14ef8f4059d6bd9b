"""Whatever may write to a workspace takes its turn, in order of arrival.

A server that is alone keeps the lines in memory. `shared_turns` keeps them in the store.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from gatecell.store.transaction import Transaction


class Turn:
    """A place in one run's line. Whoever joins must leave."""

    def __init__(self, turns: "Turns", caller: str, run: str, name: str = "") -> None:
        self.caller, self.run, self.name = caller, run, name
        self.came_at_once = False
        self.come = asyncio.Event()
        self.pack = 0
        """A pack that its holder writes, and that may not be on record yet."""
        self._turns = turns

    async def wait(self) -> None:
        await self._turns.wait(self)

    def require(self, tx: Transaction) -> None:
        """Raises Unavailable if the place was lost with this server's lease."""
        self._turns.require(tx, self)

    def leave(self) -> None:
        self._turns.leave(self)


class Turns:
    def __init__(self) -> None:
        self._lines: dict[tuple[str, str], deque[Turn]] = {}

    def join(self, tx: Transaction, caller: str, run: str) -> Turn:
        """`tx` holds the caller's lock."""
        return self._join(caller, run)

    @asynccontextmanager
    async def take(self, caller: str, run: str) -> AsyncIterator[Turn]:
        """Joins, waits and leaves."""
        turn = self._join(caller, run)
        try:
            await turn.wait()
            yield turn
        finally:
            turn.leave()

    async def wait(self, turn: Turn) -> None:
        await turn.come.wait()

    def require(self, tx: Transaction, turn: Turn) -> None:
        """A place in memory cannot be lost."""

    def leave(self, turn: Turn) -> None:
        line = self._lines[turn.caller, turn.run]
        line.remove(turn)
        if line:
            line[0].come.set()
        else:
            del self._lines[turn.caller, turn.run]

    def taken(self, tx: Transaction, caller: str, run: str) -> bool:
        return (caller, run) in self._lines

    def packs_in_use(self) -> set[int]:
        return {line[0].pack for line in self._lines.values()}

    def _join(self, caller: str, run: str) -> Turn:
        line, turn = self._lines.setdefault((caller, run), deque()), Turn(self, caller, run)
        turn.came_at_once = not line
        line.append(turn)
        line[0].come.set()
        return turn
