"""The service `gatecell.v1.Runtime`."""

import asyncio
from collections.abc import AsyncGenerator
from functools import partial

from gatecell.calls import runs
from gatecell.calls.feed import Feed
from gatecell.calls.service import Service
from gatecell.credentials.keys import Principal, Role
from gatecell.errors import Overloaded
from gatecell.server.guard import Door, streaming, unary
from gatecell.store.locks import caller_lock
from gatecell.units import MIB
from gatecell.v1 import runtime_pb2 as pb
from gatecell.v1.calls_pb2 import CallResult
from gatecell.v1.runtime_pb2_grpc import RuntimeServicer

_MOST_UNREAD = 32 * MIB
"""Of one caller's ended calls. They hold no cell, so nothing else bounds their number."""


class RuntimeDoor(Door, RuntimeServicer):
    def __init__(self, service: Service) -> None:
        super().__init__(service)
        self._unread: dict[str, dict[Feed, int]] = {}

    @unary(Role.CALLER)
    async def Execute(self, who: Principal, request: pb.ExecuteRequest) -> pb.ExecuteResponse:
        return pb.ExecuteResponse(result=await self.service.runtime.execute(who.name, request))

    @streaming(Role.CALLER)
    async def ExecuteStream(
        self, who: Principal, request: pb.ExecuteStreamRequest
    ) -> AsyncGenerator[pb.ExecuteStreamResponse]:
        unread = self._unread.setdefault(who.name, {})
        if sum(unread.values()) >= _MOST_UNREAD:
            raise Overloaded("Too much output is unread. Read or close earlier streams.", 1)
        feed = Feed(raw=request.raw)

        async def execute() -> CallResult:
            result = await self.service.runtime.execute(who.name, request.call, feed)
            unread[feed] = result.ByteSize()
            return result

        call = asyncio.create_task(execute())
        call.add_done_callback(lambda _: feed.close())
        try:
            async for event in feed:
                yield event
            yield pb.ExecuteStreamResponse(result=await call)
        finally:
            unread.pop(feed, None)
            call.cancel()

    @unary(Role.CALLER)
    async def ListTools(self, who: Principal, _: pb.ListToolsRequest) -> pb.ListToolsResponse:
        return self.service.runtime.list_tools(who.name)

    @unary(Role.CALLER)
    async def GetCall(self, who: Principal, request: pb.GetCallRequest) -> pb.GetCallResponse:
        call = await self._call_id(who, request)
        result = await self.service.runtime.get_call(who.name, call, request.wait)
        return pb.GetCallResponse(result=result)

    @unary(Role.CALLER)
    async def CancelCall(
        self, who: Principal, request: pb.CancelCallRequest
    ) -> pb.CancelCallResponse:
        call = await self._call_id(who, request)
        result = await self.service.runtime.cancel_call(who.name, call)
        return pb.CancelCallResponse(result=result)

    @unary(Role.CALLER)
    async def OpenRun(self, who: Principal, request: pb.OpenRunRequest) -> pb.OpenRunResponse:
        parts = self.service.parts
        run = await parts.store.write(
            partial(runs.open_run, parts, who.name, request), [caller_lock(who.name)]
        )
        return pb.OpenRunResponse(run=run)

    @unary(Role.CALLER)
    async def RenewRun(self, who: Principal, request: pb.RenewRunRequest) -> pb.RenewRunResponse:
        parts = self.service.parts
        run = await parts.store.write(
            partial(runs.renew_run, parts, who.name, request), [caller_lock(who.name)]
        )
        return pb.RenewRunResponse(run=run)

    @unary(Role.CALLER)
    async def ReportCost(
        self, who: Principal, request: pb.ReportCostRequest
    ) -> pb.ReportCostResponse:
        parts = self.service.parts
        run = await parts.store.write(
            partial(runs.report_cost, parts, who.name, request), [caller_lock(who.name)]
        )
        return pb.ReportCostResponse(run=run)

    async def _call_id(
        self, who: Principal, asked: pb.GetCallRequest | pb.CancelCallRequest
    ) -> str:
        runtime = self.service.runtime
        return asked.call_id or await runtime.with_key(
            who.name, asked.run_id, asked.idempotency_key
        )
