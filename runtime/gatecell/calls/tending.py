"""Brings what this server is doing into line with what the store says it should be doing."""

from functools import partial

from gatecell.calls import orphans
from gatecell.calls.board import UNDER_WAY
from gatecell.calls.chores import attempt
from gatecell.calls.conductor import Conductor
from gatecell.calls.parts import Parts
from gatecell.outcomes import Outcome
from gatecell.store import calls, servers
from gatecell.store.calls import State, UnderWay
from gatecell.store.servers import Seat
from gatecell.store.transaction import Transaction

_EVERY = 1.0


class Tending:
    def __init__(self, parts: Parts, conductor: Conductor) -> None:
        self._parts, self._conductor = parts, conductor

    async def end_orphans(self) -> None:
        """Those of the server before this one, or of a commit whose answer was lost."""
        await self._parts.store.write(
            lambda tx: orphans.interrupt(self._parts, tx, self._is_our_orphan)
        )

    async def run(self) -> None:
        """For when start-up can no longer fail, since starting a call uses up its approval."""
        with self._parts.board.watching(UNDER_WAY) as changed:
            while True:
                await attempt(self._tend)
                await changed(_EVERY)

    async def _tend(self) -> None:
        parts, store = self._parts, self._parts.store
        recent = self._conductor.ids()
        under_way, seats = await store.read(lambda tx: (calls.under_way(tx), servers.alive(tx)))
        if not store.shared or (store.site.is_held and seats and seats[0].id == store.server):
            parts.leading.set()
        else:
            parts.leading.clear()
        for call in under_way:
            if call.stopping:
                self._conductor.stop(call.id, Outcome.CANCELLED, call.stopping)
        # A call that ended during the read is no reason for a write that holds up every server.
        running = (c for c in under_way if c.state == State.RUNNING and c.id not in recent)
        if store.site.is_held and any(map(self._is_our_orphan, running)):
            await self.end_orphans()
        ours = self._ours_to_start(under_way, seats)
        if any(call.server != store.server for call in ours):
            await store.write(self._take_over)
        for call in ours:
            row = await store.read(partial(calls.get, call=call.id))
            if row and row.state == State.APPROVED and row.server == store.server:
                self._conductor.resume(row)

    def _is_our_orphan(self, call: UnderWay) -> bool:
        return call.server == self._parts.store.server and not self._conductor.has(call.id)

    def _ours_to_start(self, under_way: list[UnderWay], seats: list[Seat]) -> list[UnderWay]:
        """Approved calls of our own, and those of a server that is gone or cannot start them."""
        if not self._parts.is_ready:
            return []
        others = {seat.id for seat in seats if seat.ready} - {self._parts.store.server}
        approved = (call for call in under_way if call.state == State.APPROVED)
        return [c for c in approved if c.server not in others and not self._conductor.has(c.id)]

    def _take_over(self, tx: Transaction) -> None:
        for call in self._ours_to_start(calls.under_way(tx), servers.alive(tx)):
            calls.take_over(tx, call.id)
