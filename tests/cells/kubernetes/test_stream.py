"""A pod's stream, against a WebSocket on loopback."""

import asyncio
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from gatecell.cells.backend import Broken
from gatecell.cells.kubernetes import stream


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(stream, "_KEEP_ALIVE", 0.05)
    monkeypatch.setattr(stream, "_LONGEST_SILENCE", 1.0)


@asynccontextmanager
async def to_a_node(*, alive):
    """Its guest speaks only when it is sent `end`."""

    async def node(request):
        socket = web.WebSocketResponse(autoping=alive)
        await socket.prepare(request)
        async for message in socket:
            if message.data.endswith(b"end"):
                await socket.send_bytes(b"\1done")
        return socket

    async with RawTestServer(node) as server, aiohttp.ClientSession() as session:
        opened = stream.Exec("cell", await session.ws_connect(server.make_url("/")))
        try:
            yield opened
        finally:
            opened.close()
            await asyncio.wait([opened.sender])


async def test_a_node_that_falls_silent_breaks_the_stream():
    async with to_a_node(alive=False) as opened, asyncio.timeout(10):
        with pytest.raises(Broken, match="node has stopped answering"):
            await opened.read()


async def test_a_guest_that_only_listens_is_not_taken_for_a_lost_node():
    async with to_a_node(alive=True) as opened:
        reading = asyncio.create_task(opened.read())
        for _ in range(120):
            opened.write(b".")
            await asyncio.sleep(0.01)
        opened.write(b"end")
        assert await reading == b"done"
