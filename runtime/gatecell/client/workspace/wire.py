"""The workspace RPCs of one run, in the client's own types."""

import hashlib
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import batched
from typing import Any

import grpc

from gatecell.client.connection import Connection
from gatecell.client.workspace.values import Change, File, Kind, Progress, Snapshot
from gatecell.errors import GatecellError
from gatecell.units import KIB
from gatecell.v1 import files_pb2
from gatecell.v1 import workspaces_pb2 as pb
from gatecell.v1.workspaces_pb2_grpc import WorkspacesStub

PIECE = 512 * KIB
Content = Iterable[bytes]

_KINDS: dict[int, Kind] = {
    files_pb2.FILE_KIND_FILE: "file",
    files_pb2.FILE_KIND_FOLDER: "folder",
    files_pb2.FILE_KIND_LINK: "link",
}
_NUMBERS: dict[Kind, Any] = {kind: number for number, kind in _KINDS.items()}
_PATHS_AT_ONCE = 2000


class Wire:
    def __init__(self, connection: Connection, channel: Any, run_id: str, caller: str) -> None:
        self._connection, self._stub = connection, WorkspacesStub(channel)
        self._name = pb.WorkspaceName(run_id=run_id, caller=caller)
        self._call: Any = None
        self._cancelled = False

    def cancel(self) -> None:
        """Ends the RPC under way and all later ones. For another thread to call."""
        self._cancelled = True
        if self._call:
            self._call.cancel()

    def upload(
        self,
        files: Iterable[tuple[File, Content]],
        trusted: bool,
        *,
        removed: Sequence[str] = (),
        merged: bool = False,
    ) -> Snapshot:
        failures: list[Exception] = []

        def messages() -> Iterator[pb.UploadRequest]:
            try:
                yield pb.UploadRequest(workspace=self._name, trusted=trusted, merged=merged)
                for batch in batched(removed, _PATHS_AT_ONCE, strict=False):
                    yield pb.UploadRequest(removed=_raw(batch))
                yield from _packed(files)
            except Exception as error:  # gRPC would log it, and raise one that says nothing.
                failures.append(error)

        try:
            return _snapshot(self._answer(self._stub.Upload, messages()).snapshot)
        except GatecellError as error:
            raise failures[0] if failures else error from None

    def listing(self, snapshot: int | None, paths: Sequence[str] = ()) -> tuple[int, list[File]]:
        request = pb.ListFilesRequest(workspace=self._name, snapshot=snapshot, paths=_raw(paths))
        number, files = 0, list[File]()
        for message in self._stream(self._stub.ListFiles, request):
            number = message.snapshot
            files += map(_file, message.files)
        return number, files

    def contents(
        self, snapshot: int, files: Iterable[File], progress: Progress | None = None
    ) -> Iterator[tuple[File, Content]]:
        """Each of these regular files, with content that ends in an error if it is not theirs."""
        ordered = sorted(files, key=lambda file: os.fsencode(file.path))
        count = counter(sum(file.size for file in ordered), progress)
        for batch in batched(ordered, _PATHS_AT_ONCE, strict=False):
            paths = _raw(file.path for file in batch)
            request = pb.DownloadRequest(workspace=self._name, snapshot=snapshot, paths=paths)
            with closing(self._stream(self._stub.Download, request)) as messages:
                pieces, spare = (message.content for message in messages), deque[memoryview]()
                for file in batch:
                    content = count(_cut(file, pieces, spare))
                    yield file, content
                    deque(content, 0)

    def read(self, snapshot: int, file: File) -> bytes:
        return b"".join(piece for _, pieces in self.contents(snapshot, [file]) for piece in pieces)

    def log(self, max_changes: int | None) -> list[Snapshot]:
        request = pb.LogRequest(workspace=self._name, max_changes=max_changes)
        snapshots: dict[int, Snapshot] = {}
        for message in self._stream(self._stub.Log, request):
            snapshot = snapshots.setdefault(message.snapshot.number, _snapshot(message.snapshot))
            snapshot.changes.extend(
                Change(_word(files_pb2.ChangeKind, change.kind), _file(change.entry))
                for change in message.changes
            )
        return list(snapshots.values())

    def diff(self, base: int | None, snapshot: int | None, paths: Sequence[str]) -> Iterator[bytes]:
        for batch in map(_raw, batched(paths, _PATHS_AT_ONCE, strict=False)):
            request = pb.DiffRequest(
                workspace=self._name, base=base, snapshot=snapshot, paths=batch
            )
            yield from (message.patch for message in self._stream(self._stub.Diff, request))

    def restore(self, snapshot: int) -> Snapshot:
        request = pb.RestoreRequest(workspace=self._name, snapshot=snapshot)
        return _snapshot(self._answer(self._stub.Restore, request).snapshot)

    def fork(self, new_run_id: str, snapshot: int | None) -> Snapshot:
        request = pb.ForkRequest(workspace=self._name, snapshot=snapshot, new_run_id=new_run_id)
        return _snapshot(self._answer(self._stub.Fork, request).snapshot)

    def _start(self, method: Any, request: object) -> Any:
        call = self._call = method(request, metadata=self._connection.metadata)
        if self._cancelled:
            call.cancel()
        return call

    def _answer(self, method: Any, request: object) -> Any:
        call = self._start(method.future, request)
        try:
            return call.result()
        except grpc.RpcError as error:
            raise self._connection.translate(error) from None
        finally:
            call.cancel()

    def _stream(self, method: Any, request: object) -> Generator[Any]:
        call = self._start(method, request)
        try:
            yield from call
        except grpc.RpcError as error:
            raise self._connection.translate(error) from None
        finally:
            call.cancel()


def pieces_of(content: bytes) -> Content:
    return (content[at : at + PIECE] for at in range(0, len(content), PIECE))


def counter(total: int, progress: Progress | None) -> Callable[[Content], Iterator[bytes]]:
    """Wraps contents, so that `progress` hears of the bytes of them all."""
    done = 0

    def count(content: Content) -> Iterator[bytes]:
        nonlocal done
        for piece in content:
            done += len(piece)
            if progress:
                progress(done, total)
            yield piece

    return count


def _packed(files: Iterable[tuple[File, Content]]) -> Iterator[pb.UploadRequest]:
    entries: list[files_pb2.FileEntry] = []
    pieces: list[bytes] = []
    weight = 0
    for file, content in files:
        entries.append(_entry(file))
        weight += entries[-1].ByteSize()
        for piece in content if file.size else [b""]:
            pieces.append(piece)
            if (weight := weight + len(piece)) >= PIECE:
                yield pb.UploadRequest(files=entries, content=b"".join(pieces))
                entries, pieces, weight = [], [], 0
    yield pb.UploadRequest(files=entries, content=b"".join(pieces), last=True)


def _cut(file: File, pieces: Iterator[bytes], spare: deque[memoryview]) -> Iterator[bytes]:
    left, digest = file.size, hashlib.sha256()
    while left and (piece := spare.pop() if spare else next(pieces, None)) is not None:
        view = memoryview(piece)
        if len(view) > left:
            spare.append(view[left:])
        digest.update(own := bytes(view[:left]))
        left -= len(own)
        yield own
    if digest.digest() != file.sha256:
        raise GatecellError(f"The server sent other bytes for {file.path!r} than it had listed.")


def _raw(paths: Iterable[str]) -> list[bytes]:
    return [os.fsencode(path) for path in paths]


def _entry(file: File) -> files_pb2.FileEntry:
    return files_pb2.FileEntry(
        path=os.fsencode(file.path),
        kind=_NUMBERS[file.kind],
        mode=file.mode,
        mtime_ns=file.mtime_ns,
        size=file.size,
        target=os.fsencode(file.target),
    )


def _file(entry: files_pb2.FileEntry) -> File:
    path, target = os.fsdecode(entry.path), os.fsdecode(entry.target)
    if entry.kind not in _KINDS:
        raise GatecellError(f"{path!r} is of a kind that this client does not know.")
    kind = _KINDS[entry.kind]
    return File(path, kind, entry.mode, entry.mtime_ns, entry.size, entry.sha256, target)


def _snapshot(wire: pb.Snapshot) -> Snapshot:
    plain = {name: getattr(wire, name) for name in Snapshot._fields[:-1]}
    return Snapshot(**plain, changes=[])._replace(cause=_word(pb.SnapshotCause, wire.cause))


def _word(enum: Any, number: int) -> str:
    return str(enum.Name(number)).rpartition("_")[2].lower()
