"""The store of a single server: one SQLite file in its state folder."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self, cast

from sqlalchemy import URL, Connection, NullPool, create_engine, event
from sqlalchemy.exc import SQLAlchemyError

from gatecell import paths
from gatecell.errors import GatecellError
from gatecell.store import folder, schema
from gatecell.store.statements import Statement, compiled
from gatecell.store.transaction import NO_VALUES, Site, StoreError, Transaction

_LOCK_PATIENCE = 5.0
_QUICK, _LULL = 0.002, 0.001
_FAULTS = (sqlite3.Error, SQLAlchemyError)


class _Transaction(Transaction):
    def __init__(self, site: Site, connection: sqlite3.Connection) -> None:
        super().__init__(site)
        self._connection = connection

    @property
    def changes(self) -> int:
        return self._connection.total_changes

    def execute(
        self, statement: Statement, values: Mapping[str, Any] = NO_VALUES
    ) -> sqlite3.Cursor:
        sql, constants = compiled(statement, "sqlite")
        return self._connection.execute(sql, {**constants, **values})

    def all(self, statement: Statement, **values: Any) -> list[Any]:
        return self.execute(statement, values).fetchall()


class _Reading(_Transaction):
    """Every request starts with one, for which a generator's context manager costs too much."""

    def __enter__(self) -> Self:
        try:
            self._connection.execute("BEGIN")
        except _FAULTS as error:
            raise StoreError(error) from error
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        try:
            self._connection.rollback()
        except _FAULTS as fault:
            error = fault
        if isinstance(error, _FAULTS):
            raise StoreError(error) from error


class Sqlite:
    faults: tuple[type[Exception], ...] = _FAULTS

    def __init__(self, state: Path, create: bool) -> None:
        self._state = state
        engine = create_engine(
            URL.create("sqlite", database=str(_database_file(state, create))),
            poolclass=NullPool,
            connect_args={"check_same_thread": False, "timeout": _LOCK_PATIENCE},
        )
        event.listen(engine, "connect", _configure)
        with _translated():
            deployment = schema.prepare(engine, "BEGIN IMMEDIATE", self._before_upgrade)
            self._handles = [engine.raw_connection() for _ in range(2)]
        self.site = Site(state, deployment, deployment)
        self._writer, self._reader = (
            cast(sqlite3.Connection, handle.driver_connection) for handle in self._handles
        )
        self._writer.row_factory = self._reader.row_factory = sqlite3.Row
        # Waiting for another process's lock happens in `_lock`, where it does not hold the loop.
        self._writer.execute("PRAGMA busy_timeout = 0")
        self._committed, self._commit_took = 0.0, _QUICK
        self._committer = ThreadPoolExecutor(1, "gatecell-commit")

    def reading(self, settled: bool) -> _Reading:
        return _Reading(self.site, self._reader)

    async def read[T](self, work: Callable[[Transaction], T]) -> T:
        with self.reading(True) as tx:
            return work(tx)

    async def commit(
        self, work: Callable[[Transaction], bool], locks: Collection[str] | None
    ) -> None:
        try:
            await self._lock()
            if not work(tx := _Transaction(self.site, self._writer)):
                self._writer.rollback()
                return
            # On a quick disk, going to a thread and back takes as long as the commit itself. When
            # commits follow each other closely, the loop has better things to do than wait.
            if self._commit_took < _QUICK and time.monotonic() - self._committed > _LULL:
                self._sync()
            else:
                await asyncio.get_running_loop().run_in_executor(self._committer, self._sync)
        except _FAULTS as error:
            with suppress(sqlite3.Error):
                self._writer.rollback()
            raise StoreError(error) from error
        tx.report()

    def close(self) -> None:
        self._committer.shutdown()
        for handle in self._handles:
            handle.close()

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

    def _before_upgrade(self, _: Connection, found: str) -> str:
        """The migration holds the write lock, so the copy is of the state that it starts from."""
        with ExitStack() as stack:
            try:
                stack.enter_context(folder.sole_server(self._state))
            except folder.InUse:
                raise schema.OlderServers(found) from None
            copy = folder.make(self._state, f"{folder.DATABASE}.format-{found}")
            source = stack.enter_context(closing(sqlite3.connect(self._state / folder.DATABASE)))
            source.backup(stack.enter_context(closing(sqlite3.connect(copy))))
        return str(copy)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        raise StoreError(error) from error


def _database_file(state: Path, create: bool) -> Path:
    with folder.explained(state):
        if paths.exists(state / folder.DATABASE):
            return state / folder.DATABASE
    if not create:
        raise GatecellError(f"{state} holds no gatecell store; name the folder with --state.")
    return folder.make(state, folder.DATABASE)  # SQLite gives its log files the same mode.


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None
    # `secure_delete` zeroes content as it is freed. The slack of a page can still hold copies from
    # earlier moves, until `gatecell audit compact` rewrites the file.
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
