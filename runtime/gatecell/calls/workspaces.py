"""What a framework or an operator can do to a run's files. A model has no way to any of it."""

import asyncio
import time
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial
from typing import Any

from gatecell.calls import files, marks, runs
from gatecell.calls import standing as stored
from gatecell.calls.browsing import existing, owner, snapshot_of
from gatecell.calls.live import require_label
from gatecell.calls.parts import Parts
from gatecell.config.workspaces import Use
from gatecell.credentials.keys import Principal, Role
from gatecell.errors import BadRequest, Conflict, Forbidden
from gatecell.gate import budgets
from gatecell.gate.state import Mark, RunState, Standing
from gatecell.store import snapshots
from gatecell.store.locks import caller_lock
from gatecell.store.runs import get_run
from gatecell.store.transaction import Transaction
from gatecell.v1 import workspaces_pb2 as pb
from gatecell.workspace.blobs import new_pack
from gatecell.workspace.history import Draft, State, require_unmoved
from gatecell.workspace.intake import Intake
from gatecell.workspace.messages import as_entry
from gatecell.workspace.quotas import Quota
from gatecell.workspace.threads import blocking, to_the_end

_UPLOAD_PATIENCE = 60.0
"""For each message, since the run's calls wait for as long as an upload does."""


async def upload(
    parts: Parts, who: Principal, messages: AsyncIterator[pb.UploadRequest]
) -> pb.Snapshot:
    message = await _next(messages)
    (caller, run), keeper = await _admit(parts, who, message.workspace), parts.workspaces
    summary = pb.Snapshot(
        cause=pb.SNAPSHOT_CAUSE_UPLOAD, trusted=message.trusted, merged=message.merged
    )
    async with keeper.turns.take(caller, run) as turn:
        base = await keeper.history.load(caller, run)
        async with keeper.intake(turn, base, _quota(parts, caller)) as intake:
            while not (draft := await to_the_end(blocking(_take, intake, base, message))):
                message = await _next(messages)
        return await _commit(parts, draft, summary, "uploaded", trusted=summary.trusted)


async def restore(parts: Parts, who: Principal, request: pb.RestoreRequest) -> pb.Snapshot:
    name, number = await _admit(parts, who, request.workspace), request.snapshot
    async with parts.workspaces.turns.take(*name) as turn:
        base = await existing(parts, *name)
        earlier = await snapshot_of(parts, base, number)
        pack, quota = base.row.pack or new_pack(), _quota(parts, name[0])
        delta = await blocking(base.tree.towards, earlier.tree)
        draft = await blocking(Draft.of, base, delta, quota, pack, base.row.stored, turn)
        summary = pb.Snapshot(cause=pb.SNAPSHOT_CAUSE_RESTORE, source=number)
        async with parts.workspaces.ledger.claiming(turn, quota) as claim:
            await to_the_end(blocking(claim, draft.growth))
            return await _commit(parts, draft, summary, "restored", source=number, by=who.name)


async def fork(parts: Parts, who: Principal, request: pb.ForkRequest) -> pb.Snapshot:
    (caller, run), keeper = await _admit(parts, who, request.workspace), parts.workspaces
    if not (new := require_label("new_run_id", request.new_run_id)):
        raise BadRequest("new_run_id is empty.")
    async with keeper.turns.take(caller, run) as turn:
        latest = await existing(parts, caller, run)
        number = request.snapshot if request.HasField("snapshot") else latest.row.head
        source = await snapshot_of(parts, latest, number)
        own = latest.row.pack if latest.row.stored else ""
        inherited = f"{latest.row.inherited} {own}".strip()
        base = replace(source, row=replace(source.row, run=new, inherited=inherited))
        quota = _quota(parts, caller)
        draft = await blocking(Draft.of, base, {}, quota, new_pack(), 0, turn)

        def work(tx: Transaction) -> pb.Snapshot:
            turn.require(tx)
            require_unmoved(tx, latest)
            if get_run(tx, caller, new) or keeper.turns.taken(tx, caller, new):
                raise Conflict(f"The run {new!r} has already started. Use a new run id.")
            parent = stored.existing_run(tx, caller, run)
            parent.origin = parent.origin or run
            stored.save_run(tx, caller, parent)
            child = replace(parent, id=new)
            snapshots.copy(tx, latest.row, number, new)
            summary = pb.Snapshot(cause=pb.SNAPSHOT_CAUSE_FORK, source=number, source_run_id=run)
            return _record(parts, tx, child, draft, summary, "forked", source=number, parent=run)

        async with keeper.ledger.claiming(turn, quota) as claim:
            # It shares the content, and copies the deltas.
            await to_the_end(blocking(claim, draft.state.row.recorded))
            return await to_the_end(parts.store.write(work, [caller_lock(caller)]))


async def _admit(parts: Parts, who: Principal, name: pb.WorkspaceName) -> tuple[str, str]:
    """A caller's changes count against its rate, and end when an operator stops it or the run."""
    caller, run = owner(who, name)
    if who.role is Role.CALLER:
        store, pace = parts.store, parts.policy.caller(caller).rate
        parts.pacing.arrive(caller, pace)
        load = partial(parts.pacing.admit, caller, pace, lambda tx: stored.load(tx, caller, run))
        # Only a rate that servers share is counted in the store.
        standing = await (
            store.write(load, [caller_lock(caller)]) if store.shared else store.read(load)
        )
        for account in standing.accounts:
            if account.stopped:
                raise Forbidden(account.stopped)
    return caller, run


async def _next(messages: AsyncIterator[pb.UploadRequest]) -> pb.UploadRequest:
    try:
        async with asyncio.timeout(_UPLOAD_PATIENCE):
            return await anext(messages)
    except (StopAsyncIteration, TimeoutError):
        raise BadRequest(
            f"The upload ended, or stalled for {_UPLOAD_PATIENCE:g}s, before its last message."
            " Nothing was changed."
        ) from None


def _take(intake: Intake, base: State, message: pb.UploadRequest) -> Draft | None:
    for path in message.removed:
        intake.add(path, None)
    for sent in message.files:
        intake.add(sent.path, as_entry(sent))
    intake.write(message.content)
    if not message.last:
        return None
    intake.require_whole()
    return intake.draft(base.tree.completed(intake.received, time.time_ns()))


async def _commit(
    parts: Parts, draft: Draft, summary: pb.Snapshot, action: str, **details: Any
) -> pb.Snapshot:
    caller, run = draft.base.row.caller, draft.base.row.run

    def work(tx: Transaction) -> pb.Snapshot:
        if draft.turn:  # First, or another server's snapshot would be taken for an expiry.
            draft.turn.require(tx)
        require_unmoved(tx, draft.base)
        state = stored.load(tx, caller, run).run
        assert state is not None
        return _record(parts, tx, state, draft, summary, action, **details)

    made = await to_the_end(parts.store.write(work, [caller_lock(caller)]))
    if profile := _quota(parts, caller).profile:
        files.preload(parts, profile, caller, run)
    return made


def _record(
    parts: Parts,
    tx: Transaction,
    run: RunState,
    draft: Draft,
    summary: pb.Snapshot,
    action: str,
    **details: Any,
) -> pb.Snapshot:
    made = parts.workspaces.commit(tx, draft, summary)
    budgets.note_progress(run)
    caller = draft.state.row.caller
    if made.cause == pb.SNAPSHOT_CAUSE_UPLOAD and not made.trusted:
        about = stored.about(caller, run)
        marks.put(tx, Standing(tx.now, run=run), about, "files", Mark("uploaded files"))
    details |= {"snapshot": made.number, "changed": made.changed}
    runs.record(parts, tx, caller, run, action, **details)
    return made


def _quota(parts: Parts, caller: str) -> Quota:
    """The files must fit the roomiest profile in which the caller's tools would see them."""
    settings = parts.policy.config.workspaces
    tools = [t for t in parts.policy.tools_of(caller).values() if t.spec.use is not Use.NONE]
    tool = max(tools, key=lambda t: min(t.limits.disk, t.limits.memory), default=None)
    return Quota(settings, tool.profile, tool.limits) if tool else Quota(settings)
