"""Rate limits, as exact sliding windows."""

import time
from collections import deque
from collections.abc import Callable, Hashable

from gatecell.config.quantities import Pace
from gatecell.errors import RateLimited

_SWEEP_EVERY = 60.0


def too_many(pace: Pace, whose: str, wait: float) -> RateLimited:
    return RateLimited(f"{whose} rate limit of {pace} is reached.", wait)


class Rates:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._windows: dict[Hashable, deque[float]] = {}
        """For each key, when each counted call leaves its window."""
        self._next_sweep = 0.0

    def count(self, key: Hashable, pace: Pace, whose: str) -> None:
        """Counts one call, or raises if it is one too many. Calls turned away do not count."""
        now = self._clock()
        if now >= self._next_sweep:
            self._windows = {k: ends for k, ends in self._windows.items() if ends[-1] > now}
            self._next_sweep = now + _SWEEP_EVERY
        window = self._windows.setdefault(key, deque())
        while window and window[0] <= now:
            window.popleft()
        if len(window) >= pace.calls:
            raise too_many(pace, whose, window[-pace.calls] - now)
        window.append(now + pace.period)
