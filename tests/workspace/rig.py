"""The Workspaces service as any gRPC client sees it."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import grpc

from gatecell import Client, Result
from gatecell.v1 import files_pb2
from gatecell.v1 import workspaces_pb2 as pb
from gatecell.v1.files_pb2 import FileEntry
from gatecell.v1.statuses import from_status
from gatecell.v1.workspaces_pb2_grpc import WorkspacesStub

FILE_TOOLS = {
    name: {"builtin": name, "tier": "write"} for name in ("read_file", "write_file", "list_files")
}
_PIECE = 700_001


def file(path: str | bytes, size: int = 0, mode: int = 0o644, **rest: object) -> FileEntry:
    kind = files_pb2.FILE_KIND_FILE
    return FileEntry(path=os.fsencode(path), kind=kind, mode=mode, size=size, **rest)


def link(path: str, target: str) -> FileEntry:
    return FileEntry(path=path.encode(), kind=files_pb2.FILE_KIND_LINK, target=target.encode())


class Run:
    """A run with a fresh id, unless one is given."""

    def __init__(self, client: Client, run: str | None = None, caller: str = "") -> None:
        self.client, self.id = client, run or os.urandom(6).hex()
        self.name = pb.WorkspaceName(run_id=self.id, caller=caller)

    def call(self, tool: str, arguments: dict, **options: object) -> Result:
        return self.client.execute(tool, arguments, run_id=self.id, **options)

    def shell(self, command: str, **options: object) -> Result:
        return self.call("run_shell", {"command": command}, **options)

    def printed(self, command: str, **options: object) -> str:
        result = self.shell(command, **options)
        assert (result.outcome, result.stderr) == ("ok", ""), result
        return result.stdout

    def upload(
        self, files: Mapping[str | bytes, bytes], *others: FileEntry, trusted: bool = False
    ) -> pb.Snapshot:
        entries = [file(path, len(content)) for path, content in files.items()]
        content = b"".join(files.values())
        return self.send(
            [
                pb.UploadRequest(workspace=self.name, files=[*entries, *others], trusted=trusted),
                *(
                    pb.UploadRequest(content=content[at : at + _PIECE])
                    for at in range(0, len(content), _PIECE)
                ),
                pb.UploadRequest(last=True),
            ]
        )

    def send(self, messages: Iterable[pb.UploadRequest]) -> pb.Snapshot:
        with self._calling("Upload", iter(messages)) as answer:
            return answer.snapshot

    def download(self, **request: object) -> dict[str, bytes]:
        """The regular files."""
        messages = self._all("Download", pb.DownloadRequest(workspace=self.name, **request))
        content, at, files = b"".join(message.content for message in messages), 0, {}
        for entry in (entry for message in messages for entry in message.files):
            if entry.kind == files_pb2.FILE_KIND_FILE:
                files[os.fsdecode(entry.path)] = piece = content[at : (at := at + entry.size)]
                assert hashlib.sha256(piece).digest() == entry.sha256
        assert at == len(content)
        return files

    def entries(self, **request: object) -> dict[str, FileEntry]:
        messages = self._all("ListFiles", pb.ListFilesRequest(workspace=self.name, **request))
        return {os.fsdecode(entry.path): entry for message in messages for entry in message.files}

    def log(self, **request: object) -> list[pb.LogResponse]:
        return self._all("Log", pb.LogRequest(workspace=self.name, **request))

    def diff(self, **request: object) -> bytes:
        messages = self._all("Diff", pb.DiffRequest(workspace=self.name, **request))
        return b"".join(message.patch for message in messages)

    def restore(self, snapshot: int) -> pb.Snapshot:
        request = pb.RestoreRequest(workspace=self.name, snapshot=snapshot)
        with self._calling("Restore", request) as answer:
            return answer.snapshot

    def fork(self, snapshot: int | None = None, to: str | None = None) -> "Run":
        child = Run(self.client, to)
        request = pb.ForkRequest(workspace=self.name, snapshot=snapshot, new_run_id=child.id)
        with self._calling("Fork", request):
            return child

    def _all(self, method: str, request: object) -> list:
        with self._calling(method, request) as messages:
            return list(messages)

    @contextmanager
    def _calling(self, method: str, request: object) -> Iterator:
        metadata = [("authorization", f"Bearer {self.client.api_key}")]
        with grpc.insecure_channel(self.client.address) as channel:
            try:
                yield getattr(WorkspacesStub(channel), method)(request, metadata=metadata)
            except grpc.RpcError as error:
                trailers = dict(error.trailing_metadata() or ())
                raise from_status(error.code(), error.details(), trailers, "") from None
