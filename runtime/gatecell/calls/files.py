"""The files of one call: into its cell, and from there into a snapshot and the result."""

from collections.abc import AsyncIterator

import structlog

from gatecell.calls.live import LiveCall
from gatecell.calls.loading import visible
from gatecell.calls.parts import Parts
from gatecell.cells import Cell, CellFailed, Ending
from gatecell.config.workspaces import Use
from gatecell.errors import BadRequest, GatecellError
from gatecell.gate.decision import Passed
from gatecell.guest import artifacts, wire
from gatecell.outcomes import Limit, Outcome
from gatecell.v1.calls_pb2 import CallResult
from gatecell.v1.enums import WIRE_LIMIT, WIRE_OUTCOME
from gatecell.workspace import reports
from gatecell.workspace.harvest import NOT_WRITABLE, Harvest
from gatecell.workspace.quotas import Quota
from gatecell.workspace.threads import blocking

_log = structlog.get_logger()
UNCHANGED = "The workspace is as it was before this call."
_FAILURES = (GatecellError, wire.Malformed)


def wanted(call: LiveCall, passed: Passed) -> int:
    """What the cell is to send when the tool has ended."""
    if passed.tool.spec.use is not Use.WRITE:
        return wire.NOTHING
    return wire.EVERYTHING if call.run else wire.ARTIFACTS


async def load(parts: Parts, call: LiveCall, passed: Passed, cell: Cell) -> CallResult | None:
    """Returns a result if the tool cannot start."""
    if not (view := passed.view):
        return None
    try:
        tree = await visible(view.tree, view.access)
        if tree.entries:
            _quota(parts, passed, lowered=True).require_cell_holds(tree)
        await parts.loading.load(cell, tree, view.inputs)
    except _FAILURES as error:
        result = CallResult()
        _fail(call, result, error, "The files could not be loaded into a cell.")
        _add(result, "The tool did not start.")
        return result
    return None


async def collect(parts: Parts, call: LiveCall, ending: Ending, result: CallResult) -> None:
    """Completes `result`, and leaves in `call.draft` the snapshot to commit with it."""
    passed, cell = call.passed, call.cell
    assert passed is not None
    assert cell is not None
    if call.run and passed.view:
        result.files.snapshot = passed.view.snapshot
    if wanted(call, passed) == wire.NOTHING:
        return
    if ending.exit_code is not None and not (ending.limit or ending.killed):
        try:
            changes = cell.files.changes()
            if (first := await anext(changes, None)) is None:
                return
            if call.run:
                await _keep(parts, call, call.run, first, changes, result)
            else:
                await _return_artifacts(first, changes, result)
            return
        except _FAILURES as error:
            _fail(call, result, error, "The tool ended, but its files could not be read.")
    if call.run:
        result.files.discarded = True
        _add(result, UNCHANGED)


def preload_next(parts: Parts, call: LiveCall, result: CallResult) -> None:
    """For when a call has ended, and its model is about to think."""
    if call.run and call.passed and result.files.snapshot:
        preload(parts, call.passed.tool.pool, call.request.caller, call.run)


def preload(parts: Parts, profile: str, caller: str, run: str) -> None:
    state, policy = parts.workspaces.history.cached(caller, run), parts.policy
    if state and policy.tools_of(caller):
        most = policy.config.workspaces.preloaded
        parts.loading.preload(profile, (caller, run), state.tree, policy.access(caller), most)


async def _keep(
    parts: Parts,
    call: LiveCall,
    run: str,
    first: bytes,
    rest: AsyncIterator[bytes],
    result: CallResult,
) -> None:
    passed, keeper = call.passed, parts.workspaces
    assert passed is not None
    assert call.turn is not None
    view, room = passed.view, artifacts.ROOM - result.ByteSize()
    assert view is not None
    base = await keeper.history.load(call.request.caller, run)
    async with keeper.intake(call.turn, base, _quota(parts, passed)) as intake:
        harvest = Harvest(intake)

        def conclude() -> None:
            delta = harvest.delta(base.tree, view.tree, view.inputs, view.access)
            draft = intake.draft(delta) if delta else None
            report = reports.of_changes(keeper.packs, base.tree, delta, harvest.skipped, room)
            result.files.MergeFrom(report)
            call.draft = draft

        await blocking(harvest.feed, first)
        async for piece in rest:
            await blocking(harvest.feed, piece)
        await blocking(conclude)
    if rejected := harvest.rejected:
        # The tool chose their names, so they are listed as skipped and not among our own words.
        _add(result, f"Changes to {len(rejected)} of the paths were rejected: {NOT_WRITABLE}.")


async def _return_artifacts(first: bytes, rest: AsyncIterator[bytes], result: CallResult) -> None:
    stream = bytearray(first)
    async for piece in rest:
        stream += piece
        if len(stream) > 2 * artifacts.ROOM:
            raise wire.Malformed("artifacts past their limit")
    result.files.MergeFrom(reports.of_artifacts(bytes(stream), artifacts.ROOM - result.ByteSize()))
    _add(result, "This call has no run, so later calls will not see its files.")


def _quota(parts: Parts, passed: Passed, lowered: bool = False) -> Quota:
    limits = passed.limits if lowered else passed.tool.limits
    return Quota(parts.policy.config.workspaces, passed.tool.profile, limits)


def _fail(call: LiveCall, result: CallResult, error: Exception, unexplained: str) -> None:
    if call.stopped:
        outcome, message = call.stopped.outcome, str(call.stopped)
    elif isinstance(error, BadRequest):
        outcome, message, result.limit = Outcome.LIMIT_EXCEEDED, str(error), WIRE_LIMIT[Limit.DISK]
    elif isinstance(error, CellFailed | wire.Malformed):
        _log.error("cell broke", call=call.id, cause=str(error))
        outcome, message = Outcome.ERROR, f"{unexplained} They may not have fitted its memory."
    else:
        outcome, message = Outcome.ERROR, str(error)
    result.outcome = WIRE_OUTCOME[outcome]
    _add(result, message)


def _add(result: CallResult, sentence: str) -> None:
    result.message = f"{result.message} {sentence}".lstrip()
