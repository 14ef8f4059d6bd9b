"""Transactions on PostgreSQL, with their locks, the database's clock and the lease's fence."""

import asyncio
import time
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.util import greenlet_spawn

from gatecell.config.store import StoreSettings
from gatecell.store.postgres import opening
from gatecell.store.postgres.connections import Connections, has_rows
from gatecell.store.postgres.notices import Notices
from gatecell.store.postgres.opening import ALONE, LOCKS
from gatecell.store.postgres.rows import by_position_and_name
from gatecell.store.postgres.transaction import Answer, PostgresTransaction, Wire
from gatecell.store.transaction import Rejected, Site, StoreError, Transaction

_FAULTS = (psycopg.Error, SQLAlchemyError)
_REJECTIONS = ("22", "23", "54")
"""The classes of SQLSTATE for a bad value, a broken constraint and a value that is too large."""
_READERS = 8
_VIEW = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
_CLOCK_AND_LEASE = (
    "SELECT extract(epoch FROM clock_timestamp())::float8,"
    " (SELECT expires FROM servers WHERE id = %s AND lease = %s)"
)
LEASE_LOST = "this server has lost its lease, and is about to take a new one"


class Postgres:
    faults: tuple[type[Exception], ...] = _FAULTS

    def __init__(self, state: Path, settings: StoreSettings, create: bool) -> None:
        self.parameters = opening.parameters_of(settings)
        """For libpq, the password included."""
        with _translated():
            deployment = opening.prepare(self.parameters, create)
        self.site = Site(state, deployment, deployment, secret=opening.secret_of(settings))
        self._connections = Connections(self.parameters, settings.lease)
        self.notices = Notices(self._connections)
        self._readers = asyncio.Semaphore(_READERS)
        self._blocking: psycopg.Connection[Any] | None = None
        # A server that freezes while it holds a lock is cut off before those who wait give up.
        # It is not idle if the database is still sending it a long answer.
        self._third = settings.lease / 3
        third = round(self._third * 1000)
        limits = (
            f"SET LOCAL idle_in_transaction_session_timeout = {third};"
            f"SET LOCAL tcp_user_timeout = {third};"
            f"SET LOCAL lock_timeout = {2 * third}"
        )
        self._begin = f"BEGIN ISOLATION LEVEL READ COMMITTED;{limits}"
        self._view = f"{_VIEW};{limits}"

    @contextmanager
    def reading(self, settled: bool) -> Iterator[Transaction]:
        with _translated():
            if self._blocking is None or self._blocking.closed:
                self._blocking = psycopg.connect(
                    autocommit=True, row_factory=by_position_and_name, **self.parameters
                )
            cursor = psycopg.ClientCursor(self._blocking)

            def exchange(sql: str) -> Answer:
                cursor.execute(sql.encode(), prepare=False)
                while cursor.nextset():
                    pass
                return Answer(cursor.fetchall() if has_rows(cursor) else [], cursor.rowcount)

            wire = Wire(cursor.mogrify, exchange)
            try:
                if settled:
                    # One message, so that the lock is given back whatever becomes of this process.
                    lock, unlock = (
                        f"SELECT pg_advisory_{v}({LOCKS}, 0)" for v in ("lock", "unlock")
                    )
                    wire.send(lock, "COMMIT", _VIEW, unlock)
                else:
                    wire.queue(_VIEW)
                yield PostgresTransaction(self.site, wire)
            finally:
                with suppress(psycopg.Error):
                    self._blocking.rollback()

    async def read[T](self, work: Callable[[Transaction], T]) -> T:
        def run(wire: Wire) -> T:
            wire.queue(self._view)
            return work(PostgresTransaction(self.site, wire))

        async with self._readers:
            return await self._within(run)

    async def commit(
        self, work: Callable[[Transaction], bool], locks: Collection[str] | None
    ) -> None:
        def run(wire: Wire) -> None:
            tx, lease = PostgresTransaction(self.site, wire), self.site.lease
            expires = self._start(tx, _locking(locks), lease)
            if lease and not (expires and expires > tx.now):
                raise StoreError(LEASE_LOST)
            if work(tx):
                wire.send("COMMIT")
                tx.report()

        await self._within(run)

    async def unfenced[T](
        self, work: Callable[[Transaction], T], *, alone: bool, urgent: bool = False
    ) -> T:
        """A write of its own that needs no lease, and that no call waits behind.

        An `urgent` one gives up a dead connection while there is time to try another.
        """

        def run(wire: Wire) -> T:
            tx = PostgresTransaction(self.site, wire)
            self._start(tx, _locking(None) if alone else [], None)
            answer = work(tx)
            wire.send("COMMIT")
            tx.report()
            return answer

        return await self._within(run, self._third if urgent else None)

    def close(self) -> None:
        self._connections.close()
        if self._blocking:
            self._blocking.close()

    def _start(self, tx: PostgresTransaction, locking: list[str], lease: str | None) -> Any:
        fence = tx.wire.bind(_CLOCK_AND_LEASE, (tx.server, lease))
        ((tx.now, expires),) = tx.wire.send(self._begin, *locking, fence).rows
        self.site.skew = tx.now - time.time()
        return expires

    async def _within[T](self, run: Callable[[Wire], T], patience: float | None = None) -> T:
        with _translated():
            async with self._connections.wire(patience) as wire:
                return await greenlet_spawn(run, wire)


def _locking(locks: Collection[str] | None) -> list[str]:
    if locks is None:
        return [ALONE]
    numbers = sorted({zlib.crc32(name.encode()) % 0x7FFFFFFF + 1 for name in locks})
    return [
        f"SELECT pg_advisory_xact_lock_shared({LOCKS}, 0)",
        *(f"SELECT pg_advisory_xact_lock({LOCKS}, {number})" for number in numbers),
    ]


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        rejected = (getattr(error, "sqlstate", None) or "").startswith(_REJECTIONS)
        raise (Rejected if rejected else StoreError)(error) from error
