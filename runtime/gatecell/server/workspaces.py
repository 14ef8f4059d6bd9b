"""The service `gatecell.v1.Workspaces`."""

from collections.abc import AsyncGenerator, AsyncIterator

from gatecell.calls import browsing, workspaces
from gatecell.credentials.keys import Principal, Role
from gatecell.server.guard import Door, streaming, unary
from gatecell.v1 import workspaces_pb2 as pb
from gatecell.v1.workspaces_pb2_grpc import WorkspacesServicer


class WorkspacesDoor(Door, WorkspacesServicer):
    @unary(Role.CALLER)
    async def Upload(
        self, who: Principal, messages: AsyncIterator[pb.UploadRequest]
    ) -> pb.UploadResponse:
        made = await workspaces.upload(self.service.parts, who, aiter(messages))
        return pb.UploadResponse(snapshot=made)

    @streaming(Role.CALLER, Role.ADMIN)
    def Download(
        self, who: Principal, request: pb.DownloadRequest
    ) -> AsyncGenerator[pb.DownloadResponse]:
        return browsing.download(self.service.parts, who, request)

    @streaming(Role.CALLER, Role.ADMIN)
    def ListFiles(
        self, who: Principal, request: pb.ListFilesRequest
    ) -> AsyncGenerator[pb.ListFilesResponse]:
        return browsing.list_files(self.service.parts, who, request)

    @streaming(Role.CALLER, Role.ADMIN)
    def Log(self, who: Principal, request: pb.LogRequest) -> AsyncGenerator[pb.LogResponse]:
        return browsing.log(self.service.parts, who, request)

    @streaming(Role.CALLER, Role.ADMIN)
    def Diff(self, who: Principal, request: pb.DiffRequest) -> AsyncGenerator[pb.DiffResponse]:
        return browsing.diff(self.service.parts, who, request)

    @unary(Role.CALLER, Role.ADMIN)
    async def Restore(self, who: Principal, request: pb.RestoreRequest) -> pb.RestoreResponse:
        return pb.RestoreResponse(
            snapshot=await workspaces.restore(self.service.parts, who, request)
        )

    @unary(Role.CALLER)
    async def Fork(self, who: Principal, request: pb.ForkRequest) -> pb.ForkResponse:
        return pb.ForkResponse(snapshot=await workspaces.fork(self.service.parts, who, request))
