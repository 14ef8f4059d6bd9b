"""Opens a deployment's store and makes writes durable, many to a commit."""

import asyncio
import math
import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gatecell.store import folder
from gatecell.store.sqlite import Sqlite
from gatecell.store.transaction import Database, KeepingWrites, Rejected, StoreError, Transaction

if TYPE_CHECKING:
    from gatecell.config.store import StoreSettings
    from gatecell.store.postgres import Postgres

__all__ = ["Store", "StoreError"]

_LULL = 0.001


class _Pending(NamedTuple):
    work: Callable[[Transaction], Any]
    locks: Collection[str] | None
    future: asyncio.Future[Any]


class Store:
    """SQLite in the state folder, or PostgreSQL. Other processes may have it open too."""

    def __init__(
        self, state: Path, settings: "StoreSettings | None" = None, *, create: bool = True
    ) -> None:
        self.folder = state
        self.postgres: Postgres | None = None
        if settings and settings.postgres:
            from gatecell.store import postgres

            self.postgres = postgres.Postgres(state, settings, create)
        else:
            folder.require_not_shared(state)
        self._database: Database = self.postgres or Sqlite(state, create)
        self.site = self._database.site
        self.deployment = self.site.deployment
        self.shared = self.postgres is not None
        """Whether other servers may be at work on it."""
        self.failures, self.failed_at = 0, -math.inf
        """How many commits failed, and when the last did, by `time.monotonic`."""
        self._pending: list[_Pending] = []
        self._draining: asyncio.Task[None] | None = None

    @property
    def server(self) -> str:
        return self.site.server

    def reading(self, settled: bool = False) -> AbstractContextManager[Transaction]:
        """A consistent view for a command, which blocks. Do not await inside it.

        Servers commit their audit records out of order. In a `settled` view no record is still to
        come below the highest id.
        """
        return self._database.reading(settled)

    async def read[T](self, work: Callable[[Transaction], T]) -> T:
        """What `work` makes of a consistent view. Other tasks may run between its statements."""
        return await self._database.read(work)

    def write[T](
        self, work: Callable[[Transaction], T], locks: Collection[str] | None = None
    ) -> "asyncio.Future[T]":
        """Runs `work` atomically; the future resolves once its writes are on disk.

        Work that arrives during one commit shares the next. It runs on the event loop, in order of
        arrival, and runs again if a neighbour's failure rolled it back. For `locks`, see `locks`.
        """
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._pending.append(_Pending(work, locks, future))
        if self._draining is None:
            self._draining = asyncio.create_task(self._drain())
        return future

    async def flush(self) -> None:
        if self._draining:
            await asyncio.shield(self._draining)

    def close(self) -> None:
        self._database.close()

    async def _drain(self) -> None:
        try:
            while self._pending:
                batch, self._pending = self._pending, []
                await self._attempt(batch)
                if len(batch) > 1:
                    await asyncio.sleep(_LULL)  # Under load, a moment's wait fills the next commit.
        finally:
            self._draining = None

    async def _attempt(self, batch: list[_Pending]) -> None:
        """Answers all of the batch, whatever happens. What one caller sent fails only its own."""
        try:
            await self._commit(batch)
        except Exception as error:
            if isinstance(error, Rejected) and len(batch) > 1:
                for pending in batch:
                    await self._attempt([pending])
                return
            self.failures, self.failed_at = self.failures + 1, time.monotonic()
            for pending in batch:
                _settle(pending.future, error)

    async def _commit(self, batch: list[_Pending]) -> None:
        answers: list[tuple[asyncio.Future[Any], Any]] = []

        def run_all(tx: Transaction) -> bool:
            for position, (work, _, future) in enumerate(batch):
                changes = tx.changes
                try:
                    answers.append((future, None if future.cancelled() else work(tx)))
                except self._database.faults:
                    raise
                except KeepingWrites as failure:
                    answers.append((future, failure.error))
                except Exception as error:
                    if tx.changes != changes:
                        answers[:] = [(future, error)]
                        self._pending[:0] = batch[:position] + batch[position + 1 :]
                        del batch[:position], batch[1:]
                        return False
                    answers.append((future, error))
            return True

        await self._database.commit(run_all, _union(batch) if self.shared else None)
        for future, answer in answers:
            _settle(future, answer)


def _union(batch: list[_Pending]) -> set[str] | None:
    """All are taken before the first work runs, and in one order, so servers cannot deadlock."""
    names: set[str] = set()
    for pending in batch:
        if pending.locks is None:
            return None
        names.update(pending.locks)
    return names


def _settle(future: asyncio.Future[Any], answer: object) -> None:
    if future.done():
        return
    if isinstance(answer, Exception):
        future.set_exception(answer)
    else:
        future.set_result(answer)
