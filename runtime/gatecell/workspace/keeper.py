"""All the workspaces of one server."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import TypeVar

from gatecell.store import snapshots
from gatecell.store.database import Store
from gatecell.store.transaction import Transaction
from gatecell.workspace.history import History, State
from gatecell.workspace.intake import Intake
from gatecell.workspace.ledger import Ledger
from gatecell.workspace.packs import FOLDER, Packs
from gatecell.workspace.quotas import Quota
from gatecell.workspace.turns import Turn, Turns, to_the_end

T = TypeVar("T")


class Keeper:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.history = History(store)
        self.ledger = Ledger(store)
        self.packs = Packs(store.folder / FOLDER)
        self.turns = Turns()

    @asynccontextmanager
    async def intake(self, turn: Turn, base: State, quota: Quota) -> AsyncIterator[Intake]:
        """The turn must be held until the intake's draft is committed or given up."""
        turn.pack = base.row.pack or Packs.new_number()
        with self.ledger.claiming(base.row.caller, quota) as claim:
            intake = Intake(self.packs, turn.pack, base, quota, claim)
            try:
                yield intake
            except BaseException:
                await to_the_end(asyncio.to_thread(intake.close))
                raise
            intake.close()

    async def collect(self, idle: float) -> None:
        """Drops the workspaces of idle runs, and removes the packs that nothing names."""
        since = time.time() - idle

        def due(tx: Transaction) -> list[tuple[str, str]]:
            return [run for run in snapshots.idle(tx, since) if not self.turns.taken(*run)]

        def expire_one(tx: Transaction) -> bool:
            for run in due(tx)[:1]:
                snapshots.drop(tx, *run)
                return True
            return False

        with self._store.reading() as tx:
            more = bool(due(tx))
        while more:
            more = await self._store.write(expire_one)
        self.ledger.recount()
        # Listed first: a pack that exists, and is then neither named nor in use, never will be.
        present = await asyncio.to_thread(self.packs.present)
        with self._store.reading() as tx:
            unused = present - snapshots.packs_in_use(tx) - self.turns.packs_in_use()
        await asyncio.to_thread(self.packs.remove, unused)


async def off_the_loop(steps: Iterator[T]) -> AsyncGenerator[T, None]:
    """Takes each step of a blocking iterator in a thread."""
    while (step := await asyncio.to_thread(next, steps, None)) is not None:
        yield step
