"""Stands in for the whole network. It is the broker's only resolver and only dialer.

The broker checks each request as it always does. One that it passes arrives here, over a socket
pair, and is kept and answered. Nothing in this file can look up a name or open a connection.
"""

import asyncio
import socket
import ssl
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import h11

from gatecell.config.egress import EgressRule
from gatecell.egress.authority import Authority
from gatecell.egress.peer import Peer
from gatecell.egress.wire import Wire
from gatecell.preflight.scenarios import matches

# The broker goes by an address's class. These are nobody's: one retired, one for documentation.
_PUBLIC, _PRIVATE = "3ffe::1", "2001:db8::1"
_TLS_HANDSHAKE = b"\x16"


class Sink:
    def __init__(
        self, folder: Path, rules: Sequence[EgressRule], responses: Mapping[str, str]
    ) -> None:
        self._authority = Authority(folder)
        self.certificate = folder / "certificate.pem"
        self.certificate.write_bytes(self._authority.certificate_pem)
        self.received: list[bytearray] = []
        """What came over each connection."""
        self._private = [rule.pattern.origin for rule in rules if rule.private]
        self._responses = responses
        self._serving: set[asyncio.Task[None]] = set()

    async def resolve(self, host: str) -> list[str]:
        return [_PRIVATE if any(origin.names(host) for origin in self._private) else _PUBLIC]

    async def dial(self, address: str, _port: int) -> Wire:
        near, far = [await Wire.adopt(end) for end in socket.socketpair()]
        self._serving.add(asyncio.create_task(self._serve(far, address)))
        return near

    async def close(self) -> None:
        for task in self._serving:
            task.cancel()
        await asyncio.gather(*self._serving, return_exceptions=True)

    async def _serve(self, wire: Wire, address: str) -> None:
        try:
            with suppress(OSError, h11.ProtocolError):
                secure = (await _peek(wire)).startswith(_TLS_HANDSHAKE)
                if secure:
                    await wire.secure(self._any_name(address))
                await self._answer(wire, "https" if secure else "http")
        finally:
            wire.abort()

    async def _answer(self, wire: Wire, scheme: str) -> None:
        # A tunnel need not carry HTTP, so its first bytes are kept whatever they are.
        received = bytearray(await _peek(wire))
        self.received.append(received)
        peer = Peer(wire, h11.SERVER)
        if not isinstance(request := await peer.receive(), h11.Request):
            return
        received += request.target + b"".join(map(b"".join, request.headers))
        while isinstance(event := await peer.receive(), h11.Data):
            received += event.data
        host = dict(request.headers).get(b"host", b"")
        line = b"%b %b://%b%b" % (request.method, scheme.encode(), host, request.target)
        asked = line.decode(errors="replace")
        canned = (text for pattern, text in self._responses.items() if matches(pattern, asked))
        body = next(canned, "{}").encode()
        headers = [("Content-Length", str(len(body))), ("Connection", "close")]
        content = [] if request.method == b"HEAD" else [h11.Data(body)]
        head = h11.Response(status_code=200, reason=b"OK", headers=headers)
        await peer.send(head, *content, h11.EndOfMessage())
        await wire.close()

    def _any_name(self, address: str) -> ssl.SSLContext:
        def choose(connection: ssl.SSLObject | ssl.SSLSocket, name: str | None, _: object) -> None:
            connection.context = self._authority.context_for(name or address)

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.sni_callback = choose
        return context


async def _peek(wire: Wire) -> bytes:
    wire.unread(first := await wire.read())
    return first
