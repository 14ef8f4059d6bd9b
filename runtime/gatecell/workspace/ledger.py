"""How much each caller stores over all its runs, with what is still on its way in."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial

from gatecell.store import snapshots, turns
from gatecell.store.database import Store
from gatecell.store.locks import caller_lock
from gatecell.store.transaction import Transaction
from gatecell.workspace.quotas import Quota
from gatecell.workspace.turns import Turn

Claim = Callable[[int], None]
"""Says how many bytes one change adds in all. Raises OverQuota. Only a claim of 0 never blocks."""


class Ledger:
    """A sum over a caller's runs is too slow for each call, so it is kept up in memory."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._kept: Counter[str] = Counter()
        self._arriving: dict[str, dict[object, int]] = {}
        self._counted = False

    async def recount(self) -> None:
        """Gives back what has expired, was erased, or was claimed and never committed."""
        self._kept, self._counted = Counter(await self._store.read(snapshots.totals)), True

    @asynccontextmanager
    async def claiming(self, turn: Turn, quota: Quota) -> AsyncIterator[Claim]:
        """The last claim stands, unless the block fails."""
        if not self._counted:
            await self.recount()
        caller = turn.caller
        arriving, change = self._arriving.setdefault(caller, {}), object()

        def claim(size: int) -> None:
            arriving[change] = size
            if size:
                quota.require_total(self._kept[caller] + sum(arriving.copy().values()))

        arriving[change] = 0
        try:
            yield claim
            self._kept[caller] += arriving[change]
        finally:
            del arriving[change]

    def settle(self, tx: Transaction, turn: Turn) -> None:
        """For the transaction that commits what was claimed."""


class SharedLedger:
    """A claim stands in its turn's row, so it ends with the turn, however that ends.

    A caller's tally grows with each claim, and is counted anew only when it reaches the quota.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    async def recount(self) -> None:
        """A claim that would be refused does that."""

    @asynccontextmanager
    async def claiming(self, turn: Turn, quota: Quota) -> AsyncIterator[Claim]:
        loop = asyncio.get_running_loop()

        async def write(size: int) -> None:
            await self._store.write(partial(_claim, turn, quota, size), [caller_lock(turn.caller)])

        def claim(size: int) -> None:
            if size:
                asyncio.run_coroutine_threadsafe(write(size), loop).result()

        yield claim

    def settle(self, tx: Transaction, turn: Turn) -> None:
        turns.claim(tx, turn.name, 0)


def _claim(turn: Turn, quota: Quota, size: int, tx: Transaction) -> None:
    more, tally = size - turns.require(tx, turn.name), turns.tally(tx, turn.caller)
    if tally is None or tally + more > quota.settings.total:
        tally = turns.total(tx, turn.caller)
        quota.require_total(tally + more)
    turns.claim(tx, turn.name, size)
    turns.put_tally(tx, turn.caller, tally + more)
