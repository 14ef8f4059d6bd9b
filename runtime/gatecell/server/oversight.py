"""The service `gatecell.v1.Oversight`."""

from collections.abc import AsyncGenerator

from gatecell.calls.service import Service
from gatecell.calls.status import Status
from gatecell.credentials.keys import Principal, Role
from gatecell.server.guard import Door, streaming, unary
from gatecell.v1 import oversight_pb2 as pb
from gatecell.v1.oversight_pb2_grpc import OversightServicer

_PEOPLE = (Role.APPROVER, Role.ADMIN)


class OversightDoor(Door, OversightServicer):
    def __init__(self, service: Service) -> None:
        super().__init__(service)
        self._status = Status(service.parts)

    @unary(*_PEOPLE)
    async def ListApprovals(
        self, who: Principal, _: pb.ListApprovalsRequest
    ) -> pb.ListApprovalsResponse:
        return pb.ListApprovalsResponse(approvals=await self.service.oversight.waiting(who))

    @unary(*_PEOPLE)
    async def GetApproval(
        self, who: Principal, request: pb.GetApprovalRequest
    ) -> pb.GetApprovalResponse:
        return pb.GetApprovalResponse(
            approval=await self.service.oversight.show(who, request.call_id)
        )

    @streaming(*_PEOPLE, recheck=True)
    def WatchApprovals(
        self, who: Principal, _: pb.WatchApprovalsRequest
    ) -> AsyncGenerator[pb.WatchApprovalsResponse]:
        return self.service.oversight.watch(who)

    @unary(*_PEOPLE)
    async def Approve(self, who: Principal, request: pb.ApproveRequest) -> pb.ApproveResponse:
        await self.service.oversight.approve(who, request)
        return pb.ApproveResponse()

    @unary(*_PEOPLE)
    async def Deny(self, who: Principal, request: pb.DenyRequest) -> pb.DenyResponse:
        await self.service.oversight.deny(who, request)
        return pb.DenyResponse()

    @unary(*_PEOPLE)
    async def ListRuns(self, who: Principal, request: pb.ListRunsRequest) -> pb.ListRunsResponse:
        return pb.ListRunsResponse(runs=await self.service.oversight.list_runs(who, request.caller))

    @unary(*_PEOPLE)
    async def ExtendRun(self, who: Principal, request: pb.ExtendRunRequest) -> pb.ExtendRunResponse:
        return pb.ExtendRunResponse(run=await self.service.oversight.extend_run(who, request))

    @unary(*_PEOPLE)
    async def ClearTaint(
        self, who: Principal, request: pb.ClearTaintRequest
    ) -> pb.ClearTaintResponse:
        await self.service.oversight.clear_taint(who, request)
        return pb.ClearTaintResponse()

    @unary(Role.ADMIN)
    async def Stop(self, who: Principal, request: pb.StopRequest) -> pb.StopResponse:
        return pb.StopResponse(calls_ended=await self.service.oversight.stop(who, request))

    @unary(Role.ADMIN)
    async def Resume(self, who: Principal, request: pb.ResumeRequest) -> pb.ResumeResponse:
        await self.service.oversight.resume(who, request)
        return pb.ResumeResponse()

    @unary(Role.ADMIN)
    async def GetStatus(self, _: Principal, __: pb.GetStatusRequest) -> pb.GetStatusResponse:
        return await self._status.whole()
