"""All the workspaces of one server."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from gatecell.config.blobs import Blobs
from gatecell.store import snapshots
from gatecell.store.database import Store
from gatecell.store.locks import caller_lock
from gatecell.store.transaction import Transaction
from gatecell.v1.workspaces_pb2 import Snapshot
from gatecell.workspace.blobs import BlobStore
from gatecell.workspace.bucket import Bucket
from gatecell.workspace.history import Draft, History, State
from gatecell.workspace.intake import Intake
from gatecell.workspace.ledger import Ledger, SharedLedger
from gatecell.workspace.packs import FOLDER, Packs
from gatecell.workspace.quotas import Quota
from gatecell.workspace.shared_turns import Board, SharedTurns
from gatecell.workspace.threads import blocking, to_the_end
from gatecell.workspace.turns import Turn, Turns


def blob_store(state: Path, bucket: Blobs | None) -> BlobStore:
    return Bucket(bucket, state) if bucket else Packs(state / FOLDER)


class Keeper:
    def __init__(self, store: Store, bucket: Blobs | None, board: Board) -> None:
        self._store = store
        self.history = History(store)
        self.packs = blob_store(store.folder, bucket)
        self.ledger = SharedLedger(store) if store.shared else Ledger(store)
        self.turns = SharedTurns(store, board) if store.shared else Turns()

    async def check(self) -> None:
        """For start-up. Raises Mistake if content could not be stored, or not be found."""
        await self.packs.check(self._store)

    @asynccontextmanager
    async def intake(self, turn: Turn, base: State, quota: Quota) -> AsyncIterator[Intake]:
        """The turn must be held until the intake's draft is committed or given up."""
        turn.pack = await self.packs.reserve(self._store, base.row)
        async with self.ledger.claiming(turn, quota) as claim:
            intake = Intake(self.packs, turn.pack, base, quota, claim, turn)
            try:
                yield intake
            except BaseException:
                await to_the_end(blocking(intake.close))
                raise
            intake.close()

    def commit(self, tx: Transaction, draft: Draft, summary: Snapshot) -> Snapshot:
        """Completes `summary`, which says what made the snapshot."""
        assert draft.turn is not None
        draft.turn.require(tx)
        self.ledger.settle(tx, draft.turn)
        if draft.state.row.stored > draft.base.row.stored:
            self.packs.keep(tx, draft.state.row, draft.turn.pack)
        return self.history.commit(tx, draft, summary)

    async def collect(self, idle: float) -> None:
        """Drops the workspaces of idle runs, and removes the packs that nothing names."""
        since = time.time() - idle

        def due(tx: Transaction) -> list[tuple[str, str]]:
            return [run for run in snapshots.idle(tx, since) if not self.turns.taken(tx, *run)]

        def expire(caller: str, run: str, tx: Transaction) -> None:
            if snapshots.is_idle(tx, caller, run, since) and not self.turns.taken(tx, caller, run):
                snapshots.drop(tx, caller, run)

        while runs := await self._store.read(due):
            for caller, run in runs:
                await self._store.write(partial(expire, caller, run), [caller_lock(caller)])
        await self.ledger.recount()
        await self.packs.collect(self._store, self.turns)
