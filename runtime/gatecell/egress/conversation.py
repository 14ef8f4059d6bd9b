"""One connection from a tool to its proxy, from the first request to the last."""

import asyncio
import ssl
from contextlib import suppress

import h11

from gatecell.config.egress import Origin
from gatecell.egress import messages, tls_names
from gatecell.egress.authority import Authority
from gatecell.egress.exchange import Exchange
from gatecell.egress.grants import Grant
from gatecell.egress.ledger import Attempt, Ledger
from gatecell.egress.outside import Outside
from gatecell.egress.peer import Peer
from gatecell.egress.refusals import Reason, Refused
from gatecell.egress.routes import Route
from gatecell.egress.tunnel import splice
from gatecell.egress.wire import Wire

_LINGER = 2.0


class Conversation:
    def __init__(
        self, outside: Outside, authority: Authority, grant: Grant, ledger: Ledger, wire: Wire
    ) -> None:
        self._outside, self._authority = outside, authority
        self._grant, self._ledger, self._wire = grant, ledger, wire
        self._tool = Peer(wire, h11.SERVER)
        self._connected: Origin | None = None
        self._attempt = Attempt()

    async def run(self) -> None:
        """Returns when the connection is of no more use. The caller then aborts it."""
        with suppress(OSError):  # The tool has gone.
            try:
                while await self._serve_request():
                    self._attempt = Attempt()
            except h11.RemoteProtocolError:
                problem = "This is not a complete, well-formed HTTP/1.1 request."
                await self.refuse(Refused(Reason.MALFORMED, problem))
            except Refused as refused:
                await self.refuse(refused)
            else:
                await self._part()

    async def refuse(self, refused: Refused) -> None:
        """If an answer is already under way, the abort tells the tool that it is incomplete."""
        refusal = await self._ledger.refuse(self._attempt, refused)
        if self._tool.http.our_state in (h11.IDLE, h11.SEND_RESPONSE):
            with suppress(OSError):
                with_body = self._attempt.method != "HEAD"
                await self._wire.write(messages.refusal_response(refusal, with_body))
                await self._part(unread_input=True)

    async def _part(self, unread_input: bool = False) -> None:
        if unread_input or self._tool.http.their_state is h11.SEND_BODY:
            # Many clients read no answer until they have written all of their request.
            self._wire.end_writing()
            with suppress(TimeoutError):
                async with asyncio.timeout(_LINGER):
                    while await self._wire.read():
                        pass
        await self._wire.close()

    async def _serve_request(self) -> bool:
        """Returns whether another request may follow."""
        request = await self._tool.receive()
        if not isinstance(request, h11.Request):
            return False
        attempt = self._attempt
        attempt.method, attempt.url = request.method.decode(), request.target.decode()
        if self._connected and attempt.url.startswith("/"):
            attempt.url = f"{self._connected}{attempt.url}"
        if request.method == b"CONNECT":
            return await self._serve_connect(request)
        self._ledger.admit(attempt)
        ask = messages.read_request(request, self._connected)
        exchange = Exchange(self._outside, self._grant, self._ledger, self._tool, attempt, ask)
        await exchange.run(request)
        return self._tool.start_over()

    async def _serve_connect(self, request: h11.Request) -> bool:
        if self._connected:
            raise Refused(Reason.METHOD, "A CONNECT may not stand inside another.")
        origin = messages.read_connect(request)
        rule = self._grant.entry(origin).rule
        origin = origin._replace(scheme=rule.pattern.origin.scheme)
        await self._tool.receive()
        if rule.tunnel:
            await self._tunnel(Route(origin, rule.private, tunnel=True))
            return False

        # Nothing is looked up or dialled until a request inside has been allowed.
        self._ledger.admit_connect()
        context = self._authority.context_for(origin.host) if origin.scheme == "https" else None
        await self._establish()
        if context:
            try:
                await self._wire.secure(context)
            except ssl.SSLError as error:
                raise tls_names.explain(error, origin.host) from None
        self._connected, self._tool = origin, Peer(self._wire, h11.SERVER)
        return True

    async def _tunnel(self, route: Route) -> None:
        ledger, attempt = self._ledger, self._attempt
        ledger.admit(attempt)
        ledger.upload.expect(1)
        ledger.download.expect(1)
        async with ledger.preparing(attempt):
            upstream, attempt.address = await self._outside.router.connect(route)
        try:
            await ledger.allow(attempt, secret=None, tunnel=True)
            await self._establish()
            await splice(self._wire, upstream, route.origin.host, ledger)
        finally:
            upstream.abort()

    async def _establish(self) -> None:
        await self._tool.send(h11.Response(status_code=200, reason=b"Connected", headers=[]))
        self._wire.unread(self._tool.http.trailing_data[0])
