"""Long reads, in steps that are short enough for calls not to notice."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from gatecell.store.database import Store
from gatecell.store.transaction import Transaction

_PATIENCE = 0.1
_STEP, _SHARED_STEP = 0.002, 0.02
"""Seconds. Statements on a shared store do not hold the event loop, and each is a round trip."""
_PAUSE = 0.001
_LEAST_SIZE, _LARGEST_SIZE = 32, 8192


@dataclass
class Page[T, P]:
    found: list[T]
    more: P | None
    """Where to go on. None if all has been read."""


class Pace:
    def __init__(self, store: Store) -> None:
        self._store, self.is_remote = store, store.shared
        self._step = _SHARED_STEP if store.shared else _STEP
        self._took = self._worked = 0.0

    async def read[T](self, work: Callable[[Transaction], T]) -> T:
        if self._worked >= self._step:
            # A call takes many turns of the loop, and a bare yield would give it only one.
            await asyncio.sleep(_PAUSE)
            self._worked = 0.0
        began = time.monotonic()
        answer = await self._store.read(work)
        self._took = time.monotonic() - began
        self._worked += self._took
        return answer

    async def gather[T, P](
        self, step: Callable[[P, int, int, Transaction], tuple[list[T], P | None]], at: P, most: int
    ) -> Page[T, P]:
        """Steps on until it has `most`, there is no more, or a person has waited long enough.

        `step` gets a place, how many candidates to look at, and how many finds are still wanted.
        """
        page, size = Page[T, P]([], at), _LEAST_SIZE
        deadline = time.monotonic() + _PATIENCE
        while page.more is not None and len(page.found) < most:
            found, page.more = await self.read(
                partial(step, page.more, size, most - len(page.found))
            )
            page.found += found
            if time.monotonic() > deadline:
                break
            size = round(size * min(2, self._step / (self._took or self._step)))
            size = min(max(size, _LEAST_SIZE), _LARGEST_SIZE)
        return page
