"""One call's use of the broker, from the tool's start to its exit."""

import asyncio
import socket
import traceback

import structlog

from gatecell.config.egress import EgressLimits
from gatecell.egress.authority import Authority
from gatecell.egress.conversation import Conversation
from gatecell.egress.environment import environment
from gatecell.egress.grants import Grant
from gatecell.egress.ledger import Ledger, Record
from gatecell.egress.outside import Outside
from gatecell.egress.refusals import Reason, Refusal, Refused
from gatecell.egress.wire import Wire

_log = structlog.get_logger()


class Session:
    def __init__(
        self,
        outside: Outside,
        authority: Authority,
        grant: Grant,
        limits: EgressLimits,
        record: Record,
    ) -> None:
        self._outside, self._authority, self._grant = outside, authority, grant
        self._most_connections = limits.connections
        self._ledger = Ledger(limits, record, lambda: outside.vault.spellings(grant.secrets()))
        self._open: dict[Wire, asyncio.Task[None]] = {}
        self._closed = False

    @property
    def refusals(self) -> tuple[Refusal, ...]:
        """The first few distinct requests that did not go through, by policy or by outage."""
        return tuple(self._ledger.refusals)

    @property
    def requests_refused(self) -> int:
        """How many did not go through in all."""
        return self._ledger.refused

    @property
    def requests_sent(self) -> int:
        """Requests and tunnels that may have reached an upstream, and so may have had effects."""
        return self._ledger.sent

    def environment(self, proxy_url: str, folder: str) -> tuple[dict[str, str], dict[str, bytes]]:
        """The tool's variables, and files by name to be written into `folder` in the cell."""
        roots = self._authority.certificate_pem
        if any(permit.rule.tunnel for permit in self._grant.permits):
            roots += self._outside.trust.pem
        return environment(self._grant, self._outside.secrets, roots, proxy_url, folder)

    async def serve(self, sock: socket.socket) -> None:
        """Serves one connection of the tool and closes it. Nothing the tool does makes it raise."""
        # Refusing politely also holds a connection for a moment, so that has a cap as well.
        if self._closed or len(self._open) >= 2 * self._most_connections + 16:
            sock.close()
            return
        wire = await Wire.adopt(sock)
        if self._closed:
            wire.abort()
            return
        conversation = Conversation(self._outside, self._authority, self._grant, self._ledger, wire)
        if len(self._open) < self._most_connections:
            work = conversation.run()
        else:
            problem = f"A call may have at most {self._most_connections} connections open."
            work = conversation.refuse(Refused(Reason.CONNECTION_LIMIT, problem))
        task = self._open[wire] = asyncio.create_task(work)
        try:
            await asyncio.wait([task])
        finally:
            del self._open[wire]
            task.cancel()
            wire.abort()
        if not task.cancelled() and (error := task.exception()):
            # The text of an unforeseen error could quote a header, so only its place is logged.
            where = "".join(traceback.format_tb(error.__traceback__))
            _log.error("egress connection failed", error=type(error).__name__, where=where)

    def close(self) -> None:
        """Ends the grant: from now on nothing more is sent upstream or handed to the tool."""
        if not self._closed:
            self._closed = True
            for wire, task in self._open.items():
                task.cancel()
                wire.abort()
