"""Counts calls against rate limits: in memory for one server, in the store for several."""

import hashlib
import json
import time
from collections.abc import Callable

from gatecell.config.quantities import Pace
from gatecell.errors import RateLimited, RetryLater
from gatecell.gate.rates import Rates, too_many
from gatecell.store import rates
from gatecell.store.transaction import KeepingWrites, Transaction

_CALLERS = "This caller's"


class Pacing:
    def __init__(self) -> None:
        self._windows = Rates()

    def arrive(self, caller: str, pace: Pace) -> None:
        """Turns away, before it costs a transaction, a call that is known to be one too many."""
        self._windows.count(("caller", caller), pace, _CALLERS)

    def admit[T](
        self, caller: str, pace: Pace, work: Callable[[Transaction], T], tx: Transaction
    ) -> T:
        """Runs the transaction that admits a call."""
        return work(tx)

    def count(self, tx: Transaction, key: tuple[str, ...], pace: Pace, whose: str) -> None:
        """For within `admit`."""
        self._windows.count(key, pace, whose)


class SharedPacing(Pacing):
    def __init__(self) -> None:
        self._full: dict[tuple[str, Pace], float] = {}
        """Until when a caller's window has no room. No other server can make any sooner."""

    def arrive(self, caller: str, pace: Pace) -> None:
        if (wait := self._full.get((caller, pace), 0) - time.monotonic()) > 0:
            raise too_many(pace, _CALLERS, wait)

    def admit[T](
        self, caller: str, pace: Pace, work: Callable[[Transaction], T], tx: Transaction
    ) -> T:
        self.arrive(caller, pace)
        try:
            self.count(tx, ("caller", caller), pace, _CALLERS)
        except RateLimited as error:
            self._full[caller, pace] = time.monotonic() + error.retry_after
            raise
        try:
            return work(tx)
        except RetryLater as error:
            raise KeepingWrites(error) from None

    def count(self, tx: Transaction, key: tuple[str, ...], pace: Pace, whose: str) -> None:
        # A subject's name must not outlive its erasure here.
        name = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]
        last, frees = rates.window(tx, name, pace.calls)
        if frees > tx.now:
            raise too_many(pace, whose, frees - tx.now)
        rates.add(tx, name, last + 1, pace.period)
