import asyncio
import socket

import h11

from gatecell.egress.peer import Peer
from gatecell.egress.wire import Wire
from tests.egress.rig import request


async def test_a_buffer_of_tiny_chunks_leaves_other_tasks_their_turns():
    ours, theirs = socket.socketpair()
    wire = await Wire.adopt(theirs)
    wire.unread(request("POST /", "Transfer-Encoding: chunked") + b"1\r\na\r\n" * 1000)
    peer = Peer(wire, h11.SERVER)
    other = asyncio.create_task(asyncio.sleep(0))
    for _ in range(1000):
        await peer.receive()
    assert other.done()
    wire.abort()
    ours.close()
