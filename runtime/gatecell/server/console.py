"""The service `gatecell.v1.Console`."""

from urllib.parse import quote

from gatecell.addresses import Address
from gatecell.calls.service import Service
from gatecell.credentials import sessions
from gatecell.credentials.keys import Principal, Role
from gatecell.errors import Conflict
from gatecell.server.guard import Context, Door, unary
from gatecell.store.sessions import LOCKS
from gatecell.v1 import console_pb2 as pb
from gatecell.v1.console_pb2_grpc import ConsoleServicer


class ConsoleDoor(Door, ConsoleServicer):
    def __init__(self, service: Service, http: Address | None) -> None:
        super().__init__(service)
        self._http = http

    async def CreateSignInLink(
        self, request: pb.CreateSignInLinkRequest, context: Context
    ) -> pb.CreateSignInLinkResponse:
        # A link ends with the very key that asked for it, so this needs more than its holder.
        header = str(dict(context.invocation_metadata() or ()).get("authorization", ""))
        return await self._link((request.call_id, header.partition(" ")[2]), context)

    @unary(Role.APPROVER, Role.ADMIN)
    async def _link(self, _: Principal, asked: tuple[str, str]) -> pb.CreateSignInLinkResponse:
        if self._http is None:
            raise Conflict("This server has no console. Give `server.http` an address.")
        (call, key), parts = asked, self.service.parts
        token, now = await parts.store.write(lambda tx: (sessions.new_link(tx, key), tx.now), LOCKS)
        page = f"approvals/{quote(call, safe='')}" if call else ""
        # A browser sends no fragment, so neither a proxy's log nor a chat's preview gets the token.
        url = f"{parts.policy.config.server.console_at(self._http)}/{page}#{token}"
        return pb.CreateSignInLinkResponse(url=url, expires=now + sessions.LINK_LIFETIME)
