"""Lanes: flow-controlled byte streams inside a cell's one stream. Both sides run this code.

Each side joins its end of a lane to a non-blocking socket. A side may have `WINDOW` bytes on their
way, and earns more only as the other side's socket takes them. So the stream itself can always be
read, and a stalled lane holds up nothing else.

The guest numbers its lanes 1, 3, 5 and the server 2, 4, 6. Each side sends CLOSE exactly once, and
a lane counts towards `MAX_LANES` until both have.
"""

from __future__ import annotations

from . import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    class Socket(Protocol):
        def fileno(self) -> int: ...
        def recv(self, size: int, /) -> bytes: ...
        def send(self, data: bytearray, /) -> int: ...
        def shutdown(self, how: int, /) -> None: ...
        def close(self) -> None: ...

    class Loop(Protocol):
        def add_reader(self, fd: int, callback: Callable[[], None], /) -> object: ...
        def add_writer(self, fd: int, callback: Callable[[], None], /) -> object: ...
        def remove_reader(self, fd: int, /) -> object: ...
        def remove_writer(self, fd: int, /) -> object: ...


WINDOW = 512 * 1024
MAX_LANES = 64
"""Open at once, of those that one side opened."""
GUEST_SIDE, SERVER_SIDE = 1, 2
_SHUT_WR = 1


class Lanes:
    """One side's lanes. `accept` gives the socket for a purpose, or raises `wire.Malformed`."""

    def __init__(
        self, side: int, loop: Loop, send: Callable[[bytes], None], accept: Callable[[int], Socket]
    ) -> None:
        self._loop = loop
        self._send = send
        self._accept = accept
        self._next = side
        self._ours: dict[int, _Lane] = {}
        self._theirs: dict[int, _Lane] = {}

    @property
    def full(self) -> bool:
        """Whether this side must wait before it opens another."""
        return _prune(self._ours) >= MAX_LANES

    def open(self, purpose: int, sock: Socket) -> None:
        number = self._next
        self._next += 2
        self._send(wire.frame(wire.OPEN, number, bytes([purpose])))
        self._ours[number] = _Lane(number, sock, self._loop, self._send)

    def receive(self, kind: int, number: int, payload: bytes) -> None:
        ours = number % 2 == self._next % 2
        if kind == wire.OPEN:
            if ours or number in self._theirs or len(payload) != 1:
                raise wire.Malformed(f"lane {number} cannot be opened")
            if _prune(self._theirs) >= MAX_LANES:
                raise wire.Malformed(f"more than {MAX_LANES} lanes")
            self._theirs[number] = _Lane(number, self._accept(payload[0]), self._loop, self._send)
            return
        lane = (self._ours if ours else self._theirs).get(number)
        if lane is None or lane.closed_there:
            raise wire.Malformed(f"a frame of kind {kind} for lane {number}, which is not open")
        lane.receive(kind, payload)

    def close(self) -> None:
        """Drop every lane, with whatever it still holds."""
        for lane in (*self._ours.values(), *self._theirs.values()):
            lane.close()


def _prune(lanes: dict[int, _Lane]) -> int:
    for number in [n for n, lane in lanes.items() if lane.closed_here and lane.closed_there]:
        del lanes[number]
    return len(lanes)


class _Lane:
    def __init__(self, number: int, sock: Socket, loop: Loop, send: Callable[[bytes], None]):
        self.closed_here = self.closed_there = False
        self._number = number
        self._sock = sock
        self._fd = sock.fileno()
        self._loop = loop
        self._send = send
        self._credit = WINDOW  # What we may still send.
        self._room = WINDOW  # What they may still send.
        self._pending = bytearray()
        self._ended_there = False
        self._reading = self._writing = True
        self._watching_reads = self._watching_writes = False
        self._read()

    def receive(self, kind: int, payload: bytes) -> None:
        if kind == wire.DATA:
            self._room -= len(payload)
            if self._room < 0 or self._ended_there:
                raise wire.Malformed(f"lane {self._number} sent past its window or its end")
            if self._writing:
                self._pending += payload
        elif kind == wire.CREDIT:
            self._credit += wire.unpack(payload, 1)[0]
            if self._credit > WINDOW:
                raise wire.Malformed(f"lane {self._number} gave more credit than it owed")
        elif kind == wire.END:
            self._ended_there = True
        elif kind == wire.CLOSE:
            self._ended_there = self.closed_there = True
            self._reading = False
        else:
            raise wire.Malformed(f"a frame of kind {kind} on lane {self._number}")
        self._write()

    def close(self) -> None:
        self._reading = self._writing = False
        self._pending.clear()
        self._settle()

    def _read(self) -> None:
        try:
            data = self._sock.recv(min(self._credit, wire.MAX_PAYLOAD))
        except BlockingIOError:
            self._settle()
            return
        except OSError:
            data = b""
        self._credit -= len(data)
        self._reading = bool(data)
        self._send(wire.frame(wire.DATA if data else wire.END, self._number, data))
        self._settle()

    def _write(self) -> None:
        try:
            if self._pending:
                del self._pending[: self._sock.send(self._pending)]
            if self._writing and self._ended_there and not self._pending:
                self._writing = False
                self._sock.shutdown(_SHUT_WR)
        except BlockingIOError:
            pass
        except OSError:
            # Reading goes on: a peer that stops listening may have sent its reason.
            self._writing = False
            self._pending.clear()
        earned = WINDOW - self._room - len(self._pending)
        if self._writing and earned >= WINDOW // 4:
            self._room += earned
            self._send(wire.frame(wire.CREDIT, self._number, wire.pack(earned)))
        self._settle()

    def _settle(self) -> None:
        """Watch the socket for what the lane now waits on, and close once both ways are done."""
        reads, writes = self._reading and self._credit > 0, bool(self._pending)
        if reads and not self._watching_reads:
            self._loop.add_reader(self._fd, self._read)
        elif self._watching_reads and not reads:
            self._loop.remove_reader(self._fd)
        if writes and not self._watching_writes:
            self._loop.add_writer(self._fd, self._write)
        elif self._watching_writes and not writes:
            self._loop.remove_writer(self._fd)
        self._watching_reads, self._watching_writes = reads, writes
        if not (self._reading or self._writing or self.closed_here):
            self.closed_here = True
            self._sock.close()
            self._send(wire.frame(wire.CLOSE, self._number))
