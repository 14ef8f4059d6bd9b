"""Wakes those who wait for a change. It carries no news: they read the store again."""

import asyncio
from contextlib import suppress

APPROVALS = "approvals"
"""The topic for any change to what waits for a person. Every other topic is a call's id."""


class Board:
    def __init__(self) -> None:
        self._waiting: dict[str, set[asyncio.Event]] = {}
        self.closing = False
        """Set when the server drains, after which nobody waits for a person."""

    async def wait(self, topic: str, timeout: float | None = None) -> None:
        """Returns at the next change or after `timeout`. Read the store just before, not after."""
        event = asyncio.Event()
        events = self._waiting.setdefault(topic, set())
        events.add(event)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    await event.wait()
        finally:
            events.remove(event)
            if not events:
                del self._waiting[topic]

    def announce(self, *topics: str) -> None:
        for topic in topics:
            for event in self._waiting.get(topic, ()):
                event.set()

    def close(self) -> None:
        self.closing = True
        self.announce(*self._waiting)
