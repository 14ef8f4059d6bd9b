"""Tells the other servers that something changed.

A notice only saves waiting, and may be lost: whoever waits also looks every so often. It is sent
apart from the change, because PostgreSQL commits transactions that notify one at a time.
"""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress

import psycopg
from sqlalchemy.util import greenlet_spawn

from gatecell.store.postgres.connections import Connections

_SEND = "SELECT pg_notify('gatecell', topic) FROM unnest(%s::text[]) AS topic"
_AFTER_THE_REPLY = 0.002
_RETRY = 1.0


class Notices:
    def __init__(self, connections: Connections) -> None:
        self._connections = connections
        self._origin = secrets.token_hex(4)
        self._unsent: set[str] = set()
        self._news = asyncio.Event()

    def send(self, *topics: str) -> None:
        self._unsent.update(topics)
        self._news.set()

    async def run(self, on_topic: Callable[[str], None]) -> None:
        """Until it is cancelled."""
        await asyncio.gather(self._keep_sending(), self._keep_listening(on_topic))

    async def _keep_sending(self) -> None:
        while await self._news.wait():
            await asyncio.sleep(_AFTER_THE_REPLY)
            self._news.clear()
            topics, self._unsent = [f"{self._origin} {topic}" for topic in self._unsent], set()
            with suppress(psycopg.Error):
                async with self._connections.wire() as wire:
                    unsynced = "SET LOCAL synchronous_commit = off"
                    await greenlet_spawn(wire.send, unsynced, wire.bind(_SEND, (topics,)))

    async def _keep_listening(self, on_topic: Callable[[str], None]) -> None:
        while True:
            with suppress(psycopg.Error):
                async with await self._connections.new("LISTEN gatecell") as connection:
                    async for notice in connection.notifies():
                        origin, _, topic = notice.payload.partition(" ")
                        if origin != self._origin:
                            on_topic(topic)
            await asyncio.sleep(_RETRY)
