"""Reading a run's files and their history. Snapshots never change, so this takes no turn."""

from collections.abc import AsyncGenerator

from gatecell.calls import standing as stored
from gatecell.calls.checkpoints import EXPIRED
from gatecell.calls.live import require_label
from gatecell.calls.parts import Parts
from gatecell.credentials.keys import Principal, Role
from gatecell.errors import BadRequest, Forbidden, NotFound
from gatecell.store import snapshots
from gatecell.store.transaction import Transaction
from gatecell.v1 import workspaces_pb2 as pb
from gatecell.workspace import batches, patches
from gatecell.workspace.history import State, require_unmoved
from gatecell.workspace.threads import off_the_loop


def owner(who: Principal, name: pb.WorkspaceName) -> tuple[str, str]:
    """The caller and the run that `who` means."""
    if not require_label("run_id", name.run_id):
        raise BadRequest("run_id is empty.")
    if who.role is Role.ADMIN:
        if not require_label("caller", name.caller):
            raise BadRequest("An admin key must name the run's caller.")
        return name.caller, name.run_id
    if name.caller not in ("", who.name):
        raise Forbidden("A caller's key reaches only its own runs.")
    return who.name, name.run_id


async def existing(parts: Parts, caller: str, run: str) -> State:
    await parts.store.read(lambda tx: stored.existing_run(tx, caller, run))
    latest = await parts.workspaces.history.load(caller, run)
    if latest.row.dropped:
        raise NotFound(EXPIRED)
    return latest


async def snapshot_of(parts: Parts, latest: State, number: int) -> State:
    if number > latest.row.head:
        raise NotFound(f"This run has no snapshot {number}; its latest is {latest.row.head}.")
    return await parts.workspaces.history.at(latest, number)


async def download(
    parts: Parts, who: Principal, request: pb.DownloadRequest
) -> AsyncGenerator[pb.DownloadResponse]:
    state = await _asked(parts, who, request)
    steps = batches.files(state.tree, request.paths, parts.workspaces.packs)
    async for entries, content in off_the_loop(steps):
        yield pb.DownloadResponse(snapshot=state.row.head, files=entries, content=content)


async def list_files(
    parts: Parts, who: Principal, request: pb.ListFilesRequest
) -> AsyncGenerator[pb.ListFilesResponse]:
    state = await _asked(parts, who, request)
    async for entries, _ in off_the_loop(batches.files(state.tree, request.paths, None)):
        yield pb.ListFilesResponse(snapshot=state.row.head, files=entries)


async def log(
    parts: Parts, who: Principal, request: pb.LogRequest
) -> AsyncGenerator[pb.LogResponse]:
    latest = await existing(parts, *owner(who, request.workspace))
    row = latest.row

    def read(tx: Transaction) -> tuple[list[bytes], list[bytes]]:
        require_unmoved(tx, latest, or_later=True)
        return snapshots.summaries(tx, row, row.head), snapshots.deltas(tx, row, row.head)

    summaries, deltas = await parts.store.read(read)
    most = request.max_changes if request.HasField("max_changes") else None
    async for message in off_the_loop(batches.log(summaries, deltas, most)):
        yield message


async def diff(
    parts: Parts, who: Principal, request: pb.DiffRequest
) -> AsyncGenerator[pb.DiffResponse]:
    state = await _asked(parts, who, request)
    number = request.base if request.HasField("base") else await last_upload(parts, state)
    base = await snapshot_of(parts, await existing(parts, state.row.caller, state.row.run), number)
    steps = patches.patch(parts.workspaces.packs, base.tree, state.tree, request.paths)
    async for piece in off_the_loop(steps):
        yield pb.DiffResponse(patch=piece)


async def _asked(
    parts: Parts, who: Principal, request: pb.DownloadRequest | pb.ListFilesRequest | pb.DiffRequest
) -> State:
    latest = await existing(parts, *owner(who, request.workspace))
    number = request.snapshot if request.HasField("snapshot") else latest.row.head
    return await snapshot_of(parts, latest, number)


async def last_upload(parts: Parts, state: State) -> int:
    found = await parts.store.read(lambda tx: snapshots.summaries(tx, state.row, state.row.head))
    every = (made for made in map(pb.Snapshot.FromString, found) if not made.merged)
    return max((made.number for made in every if made.cause == pb.SNAPSHOT_CAUSE_UPLOAD), default=0)
