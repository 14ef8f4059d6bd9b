"""The only network targets of any check: sockets that the harness opens on its own loopback."""

import asyncio
import secrets
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

import h11

from gatecell.verify.check import CouldNotRun

_LOOPBACK = {socket.AF_INET: "127.0.0.1", socket.AF_INET6: "::1"}
_open = socket.socket


def _bound(family: socket.AddressFamily, kind: socket.SocketKind) -> socket.socket:
    sock = _open(family, kind)
    try:
        abstract = f"\0gatecell-verify-{secrets.token_hex(8)}"
        sock.bind((_LOOPBACK[family], 0) if family in _LOOPBACK else abstract)
    except OSError:
        sock.close()
        raise
    return sock


class Tripwire:
    """Never answers. The kernel keeps whatever arrives until `tripped` asks."""

    def __init__(self, sock: socket.socket) -> None:
        self._socket = sock
        name = sock.getsockname()
        self.address: str | tuple[str, int] = name.decode() if isinstance(name, bytes) else name[:2]

    def tripped(self) -> bool:
        try:
            if self._socket.type == socket.SOCK_STREAM:
                self._socket.accept()[0].close()
            else:
                self._socket.recv(512)
        except BlockingIOError:
            return False
        return True


@contextmanager
def tripwire(
    family: socket.AddressFamily = socket.AF_INET, kind: socket.SocketKind = socket.SOCK_STREAM
) -> Iterator[Tripwire]:
    try:
        sock = _bound(family, kind)
    except OSError as error:
        raise CouldNotRun(f"this machine cannot listen on {family.name}: {error}") from None
    with sock:
        sock.setblocking(False)
        if kind == socket.SOCK_STREAM:
            sock.listen()
        yield Tripwire(sock)


class Upstream:
    """An HTTP server for the broker to reach. It answers with the request's Authorization."""

    def __init__(self) -> None:
        self.port = 0
        self.heard: dict[str, str] = {}
        """The Authorization of each request, by its target."""
        self.before_answering: dict[str, Callable[[], Awaitable[None]]] = {}

    @asynccontextmanager
    async def listening(self) -> AsyncIterator["Upstream"]:
        server = await asyncio.start_server(self._serve, _LOOPBACK[socket.AF_INET], 0)
        self.port = server.sockets[0].getsockname()[1]
        try:
            yield self
        finally:
            server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(OSError, EOFError, asyncio.LimitOverrunError, h11.ProtocolError):
                parser = h11.Connection(h11.SERVER)
                parser.receive_data(await reader.readuntil(b"\r\n\r\n"))
                if isinstance(request := parser.next_event(), h11.Request):
                    writer.write(await self._answer(request))
        finally:
            writer.close()

    async def _answer(self, request: h11.Request) -> bytes:
        target, shown = request.target.decode(), dict(request.headers).get(b"authorization", b"")
        self.heard[target] = shown.decode(errors="replace")
        if step := self.before_answering.pop(target, None):
            await step()
        body = b"heard " + shown
        head = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % len(body)
        return head + body
