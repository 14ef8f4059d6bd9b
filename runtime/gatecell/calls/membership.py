"""A server's seat among those that share a store: taking it, keeping it, and burying the dead.

The others may end a server's calls only once its lease has lapsed by the database's clock. It stops
them itself no later than that, by a clock that it starts before it asks for each renewal.
"""

import asyncio
import secrets
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import TYPE_CHECKING

import structlog

from gatecell.calls.board import UNDER_WAY
from gatecell.calls.chores import attempt, in_background, regularly
from gatecell.calls.conductor import Conductor
from gatecell.calls.orphans import interrupt
from gatecell.calls.parts import Parts
from gatecell.store import rates, schema, servers
from gatecell.store.transaction import Transaction
from gatecell.units import MINUTE

if TYPE_CHECKING:
    from gatecell.store.postgres import Postgres

_log = structlog.get_logger()
_BEAT = 0.5


class Membership:
    def __init__(self, parts: Parts, conductor: Conductor, database: "Postgres") -> None:
        self._parts, self._conductor, self._database = parts, conductor, database
        self._site, self._seconds = database.site, parts.policy.config.store.lease
        self._alarm: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        await self._join()
        try:
            async with in_background(
                regularly(lambda: _BEAT, self._renew),
                regularly(lambda: _BEAT, self._bury_the_dead),
                regularly(lambda: MINUTE, self._sweep_rates),
                self._database.notices.run(self._parts.board.wake),
            ):
                yield
        finally:
            self._hold_from(None)
            await self._parts.store.flush()
            await attempt(self._leave)

    async def _join(self) -> None:
        lease, asked = secrets.token_hex(16), time.monotonic()

        def work(tx: Transaction) -> str:
            schema.require_current(tx)
            self._bury(tx)
            name = socket.gethostname()
            return servers.take(tx, lease, self._seconds, name, version("gatecell"))

        seat = await self._database.unfenced(work, alone=True)
        self._site.server, self._site.lease = seat, lease
        self._hold_from(asked)
        _log.info("joined the store", seat=seat)

    async def _renew(self) -> None:
        asked, ready = time.monotonic(), self._parts.is_ready
        # Without the lock on everything, which a server that has frozen may be holding.
        if await self._database.unfenced(
            lambda tx: servers.renew(tx, self._seconds, ready), alone=False, urgent=True
        ):
            self._hold_from(asked)
        else:
            self._lapse()
            await self._join()

    def _hold_from(self, asked: float | None) -> None:
        if self._alarm:
            self._alarm.cancel()
        self._alarm = None
        if asked is not None:
            self._site.lapses = asked + self._seconds
            left = self._site.lapses - time.monotonic()
            self._alarm = asyncio.get_running_loop().call_later(left, self._lapse)

    def _lapse(self) -> None:
        if self._alarm:
            _log.error("lease lost", seat=self._site.server)
        self._hold_from(None)
        self._site.lapses = 0
        self._conductor.interrupt_all()

    async def _bury_the_dead(self) -> None:
        store = self._parts.store
        if self._site.is_held and await store.read(servers.any_lapsed):
            await store.write(self._bury)
            self._parts.board.announce(UNDER_WAY)

    async def _sweep_rates(self) -> None:
        """A row that has left its window counts for nothing, so this needs no lock."""
        if self._parts.leading.is_set():
            await self._database.unfenced(rates.sweep, alone=False)

    async def _leave(self) -> None:
        def work(tx: Transaction) -> None:
            schema.require_current(tx)
            servers.give_up(tx)
            self._bury(tx)

        await self._database.unfenced(work, alone=True)

    def _bury(self, tx: Transaction) -> None:
        servers.vacate_lapsed(tx)
        held = {seat.id for seat in servers.alive(tx)}
        interrupt(self._parts, tx, lambda call: call.server not in held)
