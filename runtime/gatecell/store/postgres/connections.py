"""Connections for the event loop: kept between transactions, and given up when they hang."""

import asyncio
import os
import select
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from sqlalchemy.util import await_only

from gatecell.config.base import Mistake
from gatecell.store.postgres.rows import by_position_and_name
from gatecell.store.postgres.transaction import Answer, Wire

_DEFAULTS = {
    "application_name": "gatecell",
    "connect_timeout": "5",
    "keepalives_idle": "15",
    "target_session_attrs": "read-write",
}
# A decision is on disk before its tool starts. A stricter setting is left alone.
_DURABLE = (
    "SELECT set_config('synchronous_commit', 'on', false)"
    " WHERE current_setting('synchronous_commit') = 'off'"
)


def parameters(url: str) -> dict[str, Any]:
    try:
        return {**_DEFAULTS, **conninfo_to_dict(url), "client_encoding": "UTF8"}
    except psycopg.Error:  # Its message may quote the password.
        problem = "this is not a URL like postgresql://user:password@db.example.com/gatecell"
        raise Mistake(problem, "store", "postgres") from None


class Connection(psycopg.AsyncConnection[Any]):
    def hang_up(self) -> None:
        with suppress(OSError), socket.socket(fileno=os.dup(self.fileno())) as line:
            line.shutdown(socket.SHUT_RDWR)

    async def cancel_safe(self, **_: Any) -> None:
        """The driver calls this for a cancelled task, and would wait for the database to agree."""
        self.hang_up()


class Connections:
    def __init__(self, given: dict[str, Any], patience: float) -> None:
        self._given, self._patience = given, patience
        self._idle: list[Connection] = []

    async def new(self, first: str) -> Connection:
        """Returns once it has run the statement `first`."""
        connection = await Connection.connect(
            autocommit=True,
            cursor_factory=psycopg.AsyncClientCursor,
            row_factory=by_position_and_name,
            prepare_threshold=None,
            **self._given,
        )
        try:
            with self._watched(connection, self._patience):
                await connection.execute(first.encode())
        except BaseException:
            connection.pgconn.finish()
            raise
        return connection

    @asynccontextmanager
    async def wire(self, patience: float | None = None) -> AsyncIterator[Wire]:
        """For use in a greenlet. What it leaves uncommitted is rolled back."""
        connection = await self._take()
        cursor = psycopg.AsyncClientCursor(connection)

        async def exchange(sql: str) -> Answer:
            with self._watched(connection, patience or self._patience):
                await cursor.execute(sql.encode())
            while cursor.nextset():
                pass
            return Answer(await cursor.fetchall() if has_rows(cursor) else [], cursor.rowcount)

        try:
            yield Wire(cursor.mogrify, lambda sql: await_only(exchange(sql)))
        finally:
            try:
                if connection.pgconn.transaction_status == TransactionStatus.INTRANS:
                    with suppress(psycopg.Error):  # Closing the connection does as well.
                        await exchange("ROLLBACK")
            finally:
                if connection.pgconn.transaction_status == TransactionStatus.IDLE:
                    self._idle.append(connection)
                else:
                    connection.pgconn.finish()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().pgconn.finish()

    async def _take(self) -> Connection:
        while self._idle:
            connection = self._idle.pop()
            # The only thing that a database says to an idle connection is goodbye.
            poll = select.poll()
            poll.register(connection, select.POLLIN)
            if not poll.poll(0):
                return connection
            connection.pgconn.finish()
        return await self.new(_DURABLE)

    @contextmanager
    def _watched(self, connection: Connection, patience: float) -> Iterator[None]:
        def give_up() -> None:
            connection.hang_up()
            self.close()  # The idle ones lead to the same place, and each would take as long.

        task = asyncio.current_task()
        assert task is not None
        cancels, timer = task.cancelling(), task.get_loop().call_later(patience, give_up)
        try:
            yield
        except psycopg.Error:
            if task.cancelling() > cancels:  # The driver has put its own error in that one's place.
                raise asyncio.CancelledError from None
            raise
        finally:
            timer.cancel()


def has_rows(cursor: psycopg.Cursor[Any] | psycopg.AsyncCursor[Any]) -> bool:
    return bool(cursor.pgresult and cursor.pgresult.ntuples)
