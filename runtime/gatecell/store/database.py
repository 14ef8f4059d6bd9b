"""Opens the store in a state folder and makes writes durable, many to a commit."""

import asyncio
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from sqlalchemy import URL, NullPool, create_engine, event
from sqlalchemy.exc import SQLAlchemyError

from gatecell.errors import GatecellError, Unavailable
from gatecell.store import schema
from gatecell.store.transaction import Transaction

T = TypeVar("T")
_Pending = tuple[Callable[[Transaction], Any], asyncio.Future[Any]]

_LOCK_PATIENCE = 5.0
_QUICK, _LULL = 0.002, 0.001
_FILE = "gatecell.db"


class StoreError(Unavailable):
    """The store cannot be read or written. Nothing of the transaction was kept."""

    def __init__(self, cause: Exception) -> None:
        super().__init__(f"The store cannot be used: {getattr(cause, 'orig', cause)}.", 1.0)


class Store:
    """The database of one state folder. Other processes may have it open too."""

    def __init__(self, state: Path, *, create: bool = True) -> None:
        self.folder = state
        self.shared = False
        """Whether other servers may be at work on it."""
        self._engine = create_engine(
            URL.create("sqlite", database=str(_database_file(state, create))),
            poolclass=NullPool,
            connect_args={"check_same_thread": False, "timeout": _LOCK_PATIENCE},
        )
        event.listen(self._engine, "connect", _configure)
        with _translated():
            self.server = schema.prepare(self._engine)
            self._handles = [self._engine.raw_connection() for _ in range(2)]
        self._writer, self._reader = (
            cast(sqlite3.Connection, handle.driver_connection) for handle in self._handles
        )
        self._writer.row_factory = self._reader.row_factory = sqlite3.Row
        # Waiting for another process's lock happens in `_lock`, where it does not hold the loop.
        self._writer.execute("PRAGMA busy_timeout = 0")
        self._pending: list[_Pending] = []
        self._draining: asyncio.Task[None] | None = None
        self._committed, self._commit_took = 0.0, _QUICK
        self._committer = ThreadPoolExecutor(1, "gatecell-commit")

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """A consistent view that waits for no writer. Do not await inside it."""
        with _translated():
            self._reader.execute("BEGIN")
            try:
                yield Transaction(self._reader, self.server)
            finally:
                self._reader.rollback()

    async def read(self, work: Callable[[Transaction], T]) -> T:
        """What `work` makes of a consistent view. Other tasks may run between its statements."""
        with self.reading() as tx:
            return work(tx)

    def write(
        self, work: Callable[[Transaction], T], locks: Collection[str] | None = None
    ) -> "asyncio.Future[T]":
        """Runs `work` atomically; the future resolves once its writes are on disk.

        Work that arrives during one commit shares the next. It runs on the event loop, in order of
        arrival, and runs again if a neighbour's failure rolled it back.
        """
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._pending.append((work, future))
        if self._draining is None:
            self._draining = asyncio.create_task(self._drain())
        return future

    async def flush(self) -> None:
        if self._draining:
            await asyncio.shield(self._draining)

    def close(self) -> None:
        self._committer.shutdown()
        for handle in self._handles:
            handle.close()

    async def _drain(self) -> None:
        while self._pending:
            batch, self._pending = self._pending, []
            try:
                with _translated():
                    await self._commit(batch)
            except StoreError as error:
                with suppress(sqlite3.Error):
                    self._writer.rollback()
                for _, future in batch:
                    _settle(future, error)
            if len(batch) > 1:
                await asyncio.sleep(_LULL)  # Under load, a moment's wait fills the next commit.
        self._draining = None

    async def _commit(self, batch: list[_Pending]) -> None:
        await self._lock()
        transaction = Transaction(self._writer, self.server)
        answers: list[Any] = []
        for position, (work, future) in enumerate(batch):
            changes = self._writer.total_changes
            try:
                answers.append(None if future.cancelled() else work(transaction))
            except sqlite3.Error:
                raise
            except Exception as error:
                if self._writer.total_changes != changes:
                    self._writer.rollback()
                    _settle(future, error)
                    self._pending[:0] = batch[:position] + batch[position + 1 :]
                    return
                answers.append(error)
        # On a quick disk, going to a thread and back takes as long as the commit itself. When
        # commits follow each other closely, the loop has better things to do than wait.
        if self._commit_took < _QUICK and time.monotonic() - self._committed > _LULL:
            self._sync()
        else:
            await asyncio.get_running_loop().run_in_executor(self._committer, self._sync)
        for (_, future), answer in zip(batch, answers, strict=True):
            _settle(future, answer)

    def _sync(self) -> None:
        began = time.monotonic()
        self._writer.commit()
        self._committed = time.monotonic()
        self._commit_took = self._committed - began

    async def _lock(self) -> None:
        deadline = time.monotonic() + _LOCK_PATIENCE
        while True:
            try:
                self._writer.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                busy = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
                if not busy or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(0.002)


def _settle(future: asyncio.Future[Any], answer: object) -> None:
    if future.done():
        return
    if isinstance(answer, Exception):
        future.set_exception(answer)
    else:
        future.set_result(answer)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, SQLAlchemyError) as error:
        raise StoreError(error) from error


def _database_file(state: Path, create: bool) -> Path:
    file = state / _FILE
    try:
        if file.exists():
            return file
        if not create:
            raise GatecellError(f"{state} holds no gatecell store; name the folder with --state.")
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite gives its log files the mode of the database.
        os.close(os.open(file, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError as error:
        raise GatecellError(f"The state folder {state} cannot be used: {error.strerror}.") from None
    return file


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None
    # `secure_delete` zeroes content as it is freed. The slack of a page can still hold copies from
    # earlier moves, until `gatecell audit compact` rewrites the file.
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
