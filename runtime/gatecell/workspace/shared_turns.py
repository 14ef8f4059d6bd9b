"""Turns for servers that share a store: a place in a line is a row, which goes with its lease."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractContextManager, asynccontextmanager
from functools import partial
from typing import Protocol

from gatecell.store import turns
from gatecell.store.database import Store
from gatecell.store.locks import caller_lock
from gatecell.store.transaction import Transaction
from gatecell.workspace.threads import to_the_end
from gatecell.workspace.turns import Turn, Turns

_PAUSE = 1.0


class Board(Protocol):
    """Wakes those who wait, on any server."""

    def watching(self, topic: str) -> AbstractContextManager[Callable[[], Awaitable[None]]]: ...

    def announce(self, *topics: str) -> None: ...


class SharedTurns(Turns):
    def __init__(self, store: Store, board: Board) -> None:
        super().__init__()
        self._store, self._board = store, board

    def join(self, tx: Transaction, caller: str, run: str) -> Turn:
        return self._enter(Turn(self, caller, run, secrets.token_hex(16)), tx)

    @asynccontextmanager
    async def take(self, caller: str, run: str) -> AsyncIterator[Turn]:
        turn = Turn(self, caller, run, secrets.token_hex(16))
        try:
            await to_the_end(self._store.write(partial(self._enter, turn), [caller_lock(caller)]))
            await turn.wait()
            yield turn
        finally:
            turn.leave()  # Also after a failure, which may have come after the commit.

    async def wait(self, turn: Turn) -> None:
        def has_come(tx: Transaction) -> bool:
            turns.require(tx, turn.name)
            return turns.first(tx, turn.caller, turn.run) == turn.name

        if not turn.came_at_once:
            with self._board.watching(turn.name) as changed:
                while not await self._store.read(has_come):
                    await changed()

    def require(self, tx: Transaction, turn: Turn) -> None:
        turns.require(tx, turn.name)

    def leave(self, turn: Turn) -> None:
        """A row that stayed would hold up its run for good, so this outwaits a failing store."""

        def work(tx: Transaction) -> str | None:
            turns.leave(tx, turn.name)
            return turns.first(tx, turn.caller, turn.run)

        def pass_on(left: "asyncio.Future[str | None]") -> None:
            if left.cancelled() or left.exception():
                left.get_loop().call_later(_PAUSE, turn.leave)
            elif following := left.result():
                self._board.announce(following)

        self._store.write(work, [caller_lock(turn.caller)]).add_done_callback(pass_on)

    def taken(self, tx: Transaction, caller: str, run: str) -> bool:
        return turns.first(tx, caller, run) is not None

    def _enter(self, turn: Turn, tx: Transaction) -> Turn:
        turn.came_at_once = turns.join(tx, turn.caller, turn.run, turn.name)
        return turn
