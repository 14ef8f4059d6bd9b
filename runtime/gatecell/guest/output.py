"""Forwards one of the tool's output pipes.

Past the limit only the end is kept, and it is sent when the tool is done. So a flood costs the
cell's own CPU share, and nothing of the engine's or the server's.
"""

from __future__ import annotations

import os

from . import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_LAST_WORDS = 1024


class Output:
    def __init__(self, number: int, fd: int, limit: int, send: Callable[[bytes], None]) -> None:
        self.fd = fd
        self.last_words = b""
        self._number = number
        self._send = send
        self._live = limit
        self._keep = limit // 2
        self._tail = bytearray()
        self._skipped = 0

    def pump(self) -> int:
        """Take what the pipe holds, and say how many bytes that was."""
        try:
            data = os.read(self.fd, wire.MAX_PAYLOAD)
        except BlockingIOError:
            return 0
        self.last_words = (self.last_words + data[-_LAST_WORDS:])[-_LAST_WORDS:]
        live = data[: self._live]
        if live:
            self._live -= len(live)
            self._send(wire.frame(wire.OUTPUT, self._number, live))
        self._tail += data[len(live) :]
        excess = len(self._tail) - self._keep
        if excess > 0:
            self._skipped += excess
            del self._tail[:excess]
        return len(data)

    def finish(self) -> None:
        while self.pump():
            pass
        if self._skipped:
            self._send(wire.frame(wire.SKIPPED, self._number, wire.pack(self._skipped)))
        while self._tail:
            self._send(wire.frame(wire.OUTPUT, self._number, bytes(self._tail[: wire.MAX_PAYLOAD])))
            del self._tail[: wire.MAX_PAYLOAD]
