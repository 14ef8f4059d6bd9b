"""Wakes those who wait for a change. It carries no news: they read the store again."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

APPROVALS = "approvals"
"""The topic for any change to what waits for a person."""
UNDER_WAY = "under way"
"""Another server has approved a call of this one's, or wants it stopped.

Every other topic is the id of a call or of a turn."""

_LOOK_AGAIN = 1.0
"""A server can die between a change and its announcement."""


class Watch:
    def __init__(self, longest: float | None) -> None:
        self.event, self._longest = asyncio.Event(), longest

    async def __call__(self, timeout: float | None = None) -> None:
        """Returns at a change, at once if there was one since it last returned, or at `timeout`."""
        bounds = [bound for bound in (timeout, self._longest) if bound is not None]
        with suppress(TimeoutError):
            async with asyncio.timeout(min(bounds, default=None)):
                await self.event.wait()
        self.event.clear()


class Board:
    def __init__(self, relay: Callable[..., None] | None = None) -> None:
        """`relay` passes topics on to the other servers, if there are any."""
        self._relay = relay
        self._watching: dict[str, set[Watch]] = {}
        self.closing = False
        """Set when the server drains, after which nobody waits for a person."""

    @contextmanager
    def watching(self, topic: str) -> Iterator[Watch]:
        """Enter before reading the store, and no change is missed."""
        watch = Watch(_LOOK_AGAIN if self._relay else None)
        watches = self._watching.setdefault(topic, set())
        watches.add(watch)
        try:
            yield watch
        finally:
            watches.remove(watch)
            if not watches:
                del self._watching[topic]

    def announce(self, *topics: str) -> None:
        self.wake(*topics)
        if self._relay:
            self._relay(*topics)

    def wake(self, *topics: str) -> None:
        for topic in topics:
            for watch in self._watching.get(topic, ()):
                watch.event.set()

    def close(self) -> None:
        self.closing = True
        self.wake(*self._watching)
