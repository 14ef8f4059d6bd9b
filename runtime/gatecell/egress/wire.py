"""A connection with back-pressure in both directions, which can turn to TLS in either role.

TLS is layered here and not by `loop.start_tls`: under uvloop that transport can lose the end of
a stream that closes while its reader is behind, and no loop's can end one direction alone.
"""

import asyncio
import socket
import ssl
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Self, cast

_READ_AHEAD = 256 * 1024
_TLS_RECORD = 16 * 1024
_HANDSHAKE_TIMEOUT = 15.0


class Wire(asyncio.Protocol):
    """One task may read while another writes."""

    _transport: asyncio.Transport

    def __init__(self) -> None:
        self.on_lost: Callable[[], object] | None = None
        self._chunks: deque[bytes] = deque()
        self._buffered = 0
        self._paused = self._ended = self._broken = self._finished = False
        self._readable, self._writable, self._lost = (asyncio.Event() for _ in range(3))
        self._writable.set()
        self._notified = False  # Of the end of TLS; what follows is dropped unread.
        self._tls: ssl.SSLObject | None = None
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()

    @classmethod
    async def dial(cls, address: str, port: int) -> Self:
        return (await asyncio.get_running_loop().create_connection(cls, address, port))[1]

    @classmethod
    async def adopt(cls, sock: socket.socket) -> Self:
        return (await asyncio.get_running_loop().connect_accepted_socket(cls, sock))[1]

    @property
    def is_quiet(self) -> bool:
        """Open, with nothing waiting to be read."""
        return not self._chunks and not self._ended

    async def read(self) -> bytes:
        """The next bytes, or none at the end. Raises OSError if the connection broke."""
        while not self._chunks:
            if self._broken:
                raise ConnectionResetError("the connection broke")
            if self._ended:
                return b""
            self._readable.clear()
            await self._readable.wait()
        chunk = self._chunks.popleft()
        self._buffered -= len(chunk)
        if self._paused and not self._chunks and not self._transport.is_closing():
            self._paused = False
            self._transport.resume_reading()
        return chunk

    def unread(self, data: bytes) -> None:
        """Puts back bytes that were read past the end of a message."""
        if data:
            self._chunks.appendleft(data)
            self._buffered += len(data)

    async def write(self, data: bytes) -> None:
        """Waits first if the peer is behind. Raises OSError if the connection is gone."""
        await self._writable.wait()
        if self._finished or self._transport.is_closing():
            raise BrokenPipeError("the connection is closed")
        if self._tls:
            self._tls.write(data)
            data = self._outgoing.read()
        self._transport.write(data)

    async def secure(self, context: ssl.SSLContext, server_name: str | None = None) -> None:
        """Shakes hands as a client of `server_name`, or without one as the server."""
        tls = context.wrap_bio(self._incoming, self._outgoing, not server_name, server_name)
        async with asyncio.timeout(_HANDSHAKE_TIMEOUT):
            while not self._shake_hands(tls):
                if not (chunk := await self.read()):
                    raise ConnectionResetError("the peer left during the TLS handshake")
                self._incoming.write(chunk)
        early = b"".join([await self.read() for _ in range(len(self._chunks))])
        self._tls = tls
        self.data_received(early)

    def end_writing(self) -> None:
        """Tells the peer, once it has read everything, that no more will come."""
        if self._finished or self._transport.is_closing():
            return
        if self._tls:
            with suppress(ssl.SSLError):  # It would go on to wait for the peer's own notice.
                self._tls.unwrap()
            self._flush()
        self._finished = True
        if not self._transport.is_closing():
            with suppress(OSError):
                self._transport.write_eof()

    async def close(self) -> None:
        """Delivers what was written, however long the peer takes to read it, and then closes."""
        self.end_writing()
        self._transport.close()
        await self._lost.wait()

    def abort(self) -> None:
        self.on_lost = None
        if not self._lost.is_set():
            self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self._tls:
            data = self._decrypt(self._tls, data)
        self._readable.set()
        if data:
            self._chunks.append(data)
            self._buffered += len(data)
        if self._buffered >= _READ_AHEAD and not self._paused and not self._transport.is_closing():
            self._paused = True
            self._transport.pause_reading()

    def eof_received(self) -> bool:
        self._ended = True
        self._readable.set()
        if self._tls:  # Unlike a plain one, no TLS client waits half closed.
            self._report_loss()
        return True

    def connection_lost(self, exc: Exception | None) -> None:
        self._broken |= exc is not None and not self._ended
        self._ended = True
        for event in (self._readable, self._writable, self._lost):
            event.set()
        self._report_loss()

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    def _report_loss(self) -> None:
        on_lost, self.on_lost = self.on_lost, None
        if on_lost:
            on_lost()

    def _shake_hands(self, tls: ssl.SSLObject) -> bool:
        try:
            tls.do_handshake()
        except ssl.SSLWantReadError:
            return False
        finally:
            self._flush()
        return True

    def _decrypt(self, tls: ssl.SSLObject, data: bytes) -> bytes:
        records = []
        try:
            if not self._notified:
                self._incoming.write(data)
                while record := tls.read(_TLS_RECORD):
                    records.append(record)
            self._ended = self._notified = True
        except ssl.SSLWantReadError:
            if not self._finished:
                self._flush()  # An upstream may renegotiate.
        except ssl.SSLZeroReturnError:
            self._ended = self._notified = True
        except ssl.SSLError:
            self._broken = self._ended = True
            self._transport.abort()
        return b"".join(records)

    def _flush(self) -> None:
        if self._outgoing.pending and not self._transport.is_closing():
            self._transport.write(self._outgoing.read())
