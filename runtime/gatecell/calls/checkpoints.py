"""The store's side of a call's files: the snapshot that it is decided against, and its own."""

from gatecell.calls.live import LiveCall
from gatecell.calls.parts import Parts
from gatecell.config.workspaces import Use
from gatecell.gate.budgets import Paid
from gatecell.gate.decision import Passed, Request
from gatecell.gate.refusal import Refusal
from gatecell.gate.state import Standing
from gatecell.store import snapshots
from gatecell.store.calls import CallRow
from gatecell.store.transaction import Transaction
from gatecell.v1.calls_pb2 import CallResult
from gatecell.v1.workspaces_pb2 import SNAPSHOT_CAUSE_CALL, Snapshot
from gatecell.workspace.history import Draft

EXPIRED = "This run's workspace expired after it had been idle, and its earlier files are gone."


def sees_files(parts: Parts, request: Request) -> bool:
    tool = parts.policy.tools.get(request.tool)
    return tool is not None and tool.spec.use is not Use.NONE


def decide(
    parts: Parts, tx: Transaction, request: Request, standing: Standing, paid: Paid = Paid.NOTHING
) -> Passed | Refusal:
    """The gate's decision, against the run's latest snapshot."""
    if standing.run and sees_files(parts, request):
        state = parts.workspaces.history.latest(tx, request.caller, standing.run.id)
        standing.tree, standing.snapshot = state.tree, state.row.head
        standing.version = state.row.version
    return parts.policy.decide(request, standing, paid)


def take_place(parts: Parts, call: LiveCall, passed: Passed, tx: Transaction) -> None:
    """Reserves a cell and, for a call that may write, a place in its run's line."""
    caller = call.request.caller
    place = parts.pool.reserve(passed.tool.pool, caller, passed.limits)
    call.leave_place()
    call.place = place
    if call.run and passed.tool.spec.use is Use.WRITE:
        call.turn = parts.workspaces.turns.join(tx, caller, call.run)


def commit(
    parts: Parts, tx: Transaction, row: CallRow, result: CallResult, draft: Draft | None
) -> None:
    """For a call that ran with its run's files."""
    assert row.run is not None
    if snapshots.take_mark(tx, row.caller, row.run) and EXPIRED not in result.message:
        result.message = f"{EXPIRED} {result.message}".rstrip()
    if draft:
        cause = Snapshot(cause=SNAPSHOT_CAUSE_CALL, call_id=row.id, tool=row.tool)
        result.files.snapshot = parts.workspaces.commit(tx, draft, cause).number
