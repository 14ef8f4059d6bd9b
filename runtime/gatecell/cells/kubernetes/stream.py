"""A pod's stream: the descriptors of an exec, which its guest takes over."""

import asyncio
import json
import time
from collections import deque
from contextlib import suppress

import aiohttp

from gatecell.cells.backend import Broken
from gatecell.cells.channel import Channel
from gatecell.units import KIB, MIB

# Each message starts with a descriptor. One more channel tells how the exec's program ended.
_STDIN, _STDERR, _STATUS = b"\0", 2, 3
_PIECE = MIB
_LONGEST_LINE = 64 * KIB
_KEEP_ALIVE = 10.0
"""Load balancers cut a connection that has been silent for a minute."""
_LONGEST_SILENCE = 40.0
"""A node that loses its power or its network closes nothing. Only its pongs stop."""


class Exec(Channel):
    def __init__(self, cell: str, socket: aiohttp.ClientWebSocketResponse) -> None:
        super().__init__(cell)
        self.closed = False
        self.last_write = time.monotonic()
        self._socket = socket
        self._ahead = b""
        self._unsent: deque[memoryview] = deque()
        self._waiting = 0
        self._next_ping = time.monotonic() + _KEEP_ALIVE
        self._wake = asyncio.Event()
        self.sender = asyncio.create_task(self._keep_sending())
        """Ends once the connection is closed."""

    async def line(self) -> bytes:
        line = b""
        while b"\n" not in line:
            if len(line) > _LONGEST_LINE:
                raise Broken("the guest's greeting does not end")
            line += await self.read()
        line, _, self._ahead = line.partition(b"\n")
        return line

    async def _receive(self) -> tuple[int, bytes] | None:
        if self._ahead:
            ahead, self._ahead = self._ahead, b""
            return 1, ahead
        while not self.closed:
            try:
                message = await self._socket.receive(_LONGEST_SILENCE)  # Anew after each pong.
            except TimeoutError:
                raise Broken("the cell's node has stopped answering") from None
            if message.type is not aiohttp.WSMsgType.BINARY:
                break
            if len(message.data) > 1:
                descriptor, data = message.data[0], message.data[1:]
                return (_STDERR, _failure(data)) if descriptor == _STATUS else (descriptor, data)
        return None

    def _send(self, data: bytes) -> int:
        if not self.closed:
            self.last_write, view = time.monotonic(), memoryview(data)
            self._unsent.extend(view[at : at + _PIECE] for at in range(0, len(view), _PIECE))
            self._waiting += len(data)
            self._wake.set()
        return self._waiting

    def _abort(self) -> None:
        if not self.closed:
            self.closed = True
            # Not at once: a task that is cancelled before its first step cleans nothing up.
            asyncio.get_running_loop().call_soon(self.sender.cancel)

    async def _keep_sending(self) -> None:
        try:
            with suppress(aiohttp.ClientError, OSError):
                while True:
                    await self._send_more()
        finally:
            self.closed = True
            self._unsent.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await self._socket.close()

    async def _send_more(self) -> None:
        if (until_ping := self._next_ping - time.monotonic()) <= 0:
            self._next_ping = time.monotonic() + _KEEP_ALIVE
            await self._socket.ping()
            return
        if not self._unsent:
            self._wake.clear()
            timer = asyncio.get_running_loop().call_later(until_ping, self._wake.set)
            try:
                await self._wake.wait()
            finally:
                timer.cancel()
            return
        pieces, size = [], 0
        while self._unsent and size < _PIECE:
            pieces.append(self._unsent.popleft())
            size += len(pieces[-1])
        await self._socket.send_bytes(b"".join([_STDIN, *pieces]))
        self._waiting -= size


def _failure(status: bytes) -> bytes:
    """Empty if the handover worked, as it did for any guest that has last words of its own."""
    with suppress(ValueError, AttributeError):
        return str(json.loads(status).get("message", "")).encode()
    return b""
