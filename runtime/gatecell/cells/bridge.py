"""The server's end of one call's lanes: standard input going in, connections coming out."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress

import structlog

from gatecell.cells.job import Proxy
from gatecell.guest import wire
from gatecell.guest.lanes import MAX_LANES, SERVER_SIDE, Lanes

log = structlog.get_logger()


class Bridge:
    def __init__(self, send: Callable[[bytes], None], proxy: Proxy | None) -> None:
        self._loop = asyncio.get_running_loop()
        self._proxy = proxy
        self._tasks: set[asyncio.Task[None]] = set()
        self.lanes = Lanes(SERVER_SIDE, self._loop, send, self._accept)

    def feed(self, stdin: bytes) -> None:
        async def write(sock: socket.socket) -> None:
            with sock, suppress(ConnectionError):  # A tool need not read its input.
                await self._loop.sock_sendall(sock, stdin)

        self.lanes.open(wire.STDIN, self._pair_with(write))

    def close(self) -> None:
        self.lanes.close()
        self._proxy = None  # It holds the call's arguments, and a bridge is slow to be freed.
        for task in self._tasks:
            # One turn later, so that a task that has not begun still takes charge of its socket.
            self._loop.call_soon(task.cancel)

    async def closed(self) -> None:
        """Wait for the cancelled tasks, so that whatever they record comes before the result."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=1)

    def _accept(self, purpose: int) -> socket.socket:
        if purpose != wire.PROXY or self._proxy is None:
            raise wire.Malformed(f"a lane of purpose {purpose}, which this job does not have")
        # A task can outlive its lane, so the cap on lanes alone would not bound descriptors.
        if len(self._tasks) >= 4 * MAX_LANES:
            raise wire.Malformed("lanes were opened and dropped faster than they can be served")
        return self._pair_with(self._proxy)

    def _pair_with(self, serve: Proxy) -> socket.socket:
        ours, theirs = socket.socketpair()
        ours.setblocking(False)
        theirs.setblocking(False)
        task = self._loop.create_task(_served(serve, theirs))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return ours


async def _served(serve: Proxy, sock: socket.socket) -> None:
    try:
        await serve(sock)
    except Exception:
        log.exception("a relayed connection failed")
        # Not closed: a transport may still hold the descriptor, and the number would be reused.
        with suppress(OSError):
            sock.shutdown(socket.SHUT_RDWR)
