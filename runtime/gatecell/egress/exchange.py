"""One allowed request: sent upstream once it is on record, and its response streamed back."""

import asyncio
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager, suppress

import h11

from gatecell.egress import messages
from gatecell.egress.grants import Grant
from gatecell.egress.ledger import Attempt, Ledger
from gatecell.egress.outside import Outside
from gatecell.egress.peer import Peer
from gatecell.egress.permits import Ask
from gatecell.egress.refusals import Reason, Refused
from gatecell.egress.routes import Route
from gatecell.egress.scrubbing import ASK_READABLE, RANGES, Scrubber
from gatecell.egress.upstreams import Upstream

_BOUND_TO_CONNECTION = {b"ntlm", b"negotiate"}


async def both(request_side: Awaitable[None], response_side: Awaitable[None]) -> None:
    """Runs until the response side is done, or either side fails."""
    sending, receiving = tasks = [asyncio.ensure_future(s) for s in (request_side, response_side)]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        if sending.done():
            sending.result()
        await receiving
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


@contextmanager
def upstream_faults() -> Iterator[None]:
    try:
        yield
    except (OSError, h11.RemoteProtocolError):
        # h11's own text quotes the upstream's bytes, which may hold a secret.
        raise Refused(Reason.UPSTREAM_BROKE, "The upstream gave no complete answer.") from None


class Exchange:
    def __init__(
        self, outside: Outside, grant: Grant, ledger: Ledger, tool: Peer, attempt: Attempt, ask: Ask
    ) -> None:
        self._outside, self._ledger, self._tool = outside, ledger, tool
        self._attempt, self._ask = attempt, ask
        self._rule = rule = grant.check(ask).rule
        self._route = Route(ask.origin, rule.private, carries_secret=bool(rule.secret))
        # A host may hand back what it was sent under another rule, or by another tool.
        host = ask.origin.host
        self._secrets = frozenset(grant.secrets(host) | outside.secrets_known_to(host))
        self._upstream: Upstream | None = None

    async def run(self, request: h11.Request) -> None:
        ledger, ask = self._ledger, self._ask
        ledger.download.expect(1)
        ledger.upload.expect(messages.head_size(request) + (messages.body_length(request) or 0))
        ledger.upload.spend(messages.head_size(request))
        # Only a plain GET leaves nothing on a connection that a later call could meet, and only
        # it may be sent again when a kept connection turns out to be dead.
        shares = ask.method == "GET" and not ask.has_body
        shares &= _BOUND_TO_CONNECTION.isdisjoint(messages.values(request, b"authorization"))
        key = (self._route, self._rule.secret, self._secrets)
        if task := asyncio.current_task():
            # A silent upstream must not keep the place of a connection that the tool gave up.
            self._tool.wire.on_lost = task.cancel
        try:
            async with ledger.preparing(self._attempt):
                head = await self._outgoing(request)
                kept = self._upstream = self._outside.idle.take(key) if shares else None
                upstream = kept or await self._connect()
            self._attempt.address = upstream.address
            await ledger.allow(self._attempt, self._rule.secret, tunnel=False)
            if ask.has_body:
                await both(self._send_with_body(upstream, head), self._await_and_relay(upstream))
            else:
                await self._tool.receive()
                upstream = await self._send_without_body(upstream, head, may_be_dead=bool(kept))
            if shares:
                self._outside.idle.keep(key, upstream)
                self._upstream = None
        finally:
            self._tool.wire.on_lost = None
            if self._upstream:
                self._upstream.wire.abort()

    async def _outgoing(self, request: h11.Request) -> h11.Request:
        added, without = (list(ASK_READABLE), RANGES) if self._secrets else ([], set())
        if self._rule.secret:
            credential = await self._outside.credential(self._rule.secret, self._rule.scopes)
            added.append((credential.header, credential.value))
        return messages.outgoing(request, self._ask, added, without)

    async def _connect(self) -> Upstream:
        self._upstream = Upstream(*await self._outside.router.connect(self._route))
        return self._upstream

    async def _send_without_body(
        self, upstream: Upstream, head: h11.Request, may_be_dead: bool
    ) -> Upstream:
        try:
            with upstream_faults():
                if not upstream.wire.is_quiet:  # What it said cannot be the answer to this request.
                    raise ConnectionResetError
                await upstream.send(head, h11.EndOfMessage())
                response = await upstream.response()
        except Refused:
            if not may_be_dead:
                raise
            upstream.wire.abort()
            upstream = await self._connect()
            if upstream.address != self._attempt.address:
                self._attempt.address = upstream.address
                await self._ledger.allow(self._attempt, self._rule.secret, tunnel=False)
            return await self._send_without_body(upstream, head, may_be_dead=False)
        await self._relay(upstream, response)
        return upstream

    async def _send_with_body(self, upstream: Upstream, head: h11.Request) -> None:
        if self._tool.http.they_are_waiting_for_100_continue:
            await self._tool.send(h11.InformationalResponse(status_code=100, headers=[]))
        event: h11.Event = head
        while True:
            # An upstream that stops reading may still have an answer, which the other side relays.
            with suppress(OSError):
                await upstream.send(event)
            if isinstance(event, h11.EndOfMessage):
                return
            if isinstance(received := await self._tool.receive(), h11.Data):
                self._ledger.upload.spend(len(received.data))
                event = received
            else:
                event = h11.EndOfMessage()  # Without the tool's trailers, which nobody checked.

    async def _await_and_relay(self, upstream: Upstream) -> None:
        with upstream_faults():
            response = await upstream.response()
        await self._relay(upstream, response)

    async def _relay(self, upstream: Upstream, response: h11.Response) -> None:
        download, tool, vault = self._ledger.download, self._tool, self._outside.vault
        if messages.is_ambiguous(response):
            raise Refused(Reason.UPSTREAM_BROKE, "The upstream's answer has ambiguous framing.")
        if response.status_code == 401 and self._rule.secret:
            vault.rejected(self._rule.secret, self._rule.scopes)
        download.spend(messages.head_size(response))
        if self._ask.method != "HEAD" and response.status_code != 304:
            download.expect(messages.body_length(response) or 0)
        scrubber = Scrubber(response, vault.spellings(self._secrets))
        await tool.send(scrubber.head(last=tool.http.their_state is h11.SEND_BODY))
        while True:
            with upstream_faults():
                event = await upstream.receive()
            if not isinstance(event, h11.Data):
                break
            download.spend(paid := len(event.data))
            for piece in scrubber.feed(event.data):
                if paid < len(piece) and scrubber.inflates:
                    download.spend(len(piece) - paid)
                    await asyncio.sleep(0)  # Inflating waits for no socket, and others must run.
                paid = max(0, paid - len(piece))
                if piece:
                    await tool.send(h11.Data(piece))
        rest = scrubber.finish()
        await tool.send(*([h11.Data(rest)] if rest else []), h11.EndOfMessage())
