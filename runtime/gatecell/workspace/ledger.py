"""How much each caller stores over all its runs, with what is still on its way in."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gatecell.store import snapshots
from gatecell.store.database import Store
from gatecell.workspace.quotas import Quota

Claim = Callable[[int], None]
"""Says how many bytes one change adds in all, from any thread. Raises OverQuota."""


class Ledger:
    """A sum over a caller's runs is too slow for each call, so it is kept up in memory."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._kept: Counter[str] = Counter()
        self._arriving: dict[str, dict[object, int]] = {}
        self.recount()

    def recount(self) -> None:
        """Gives back what has expired, was erased, or was claimed and never committed."""
        with self._store.reading() as tx:
            self._kept = Counter(snapshots.totals(tx))

    @contextmanager
    def claiming(self, caller: str, quota: Quota) -> Iterator[Claim]:
        """The last claim stands, unless the block fails."""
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
