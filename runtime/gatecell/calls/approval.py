"""The transactions of a call that needs a person: asking, answering, lapsing and starting."""

import hashlib
import json

from gatecell.calls import checkpoints, records, verdicts
from gatecell.calls import standing as stored
from gatecell.calls.ending import attach, end, plain
from gatecell.calls.live import LiveCall
from gatecell.calls.parts import Parts
from gatecell.errors import BadRequest, Conflict, Overloaded
from gatecell.gate.budgets import Paid, TimeIsHeld
from gatecell.gate.decision import Ask, Passed, Request
from gatecell.gate.refusal import Guardrail, Refusal
from gatecell.gate.state import Standing
from gatecell.outcomes import Outcome
from gatecell.store import approvals, calls, servers
from gatecell.store.approvals import ApprovalRow
from gatecell.store.audit import chain
from gatecell.store.calls import CallRow, State
from gatecell.store.transaction import Transaction
from gatecell.v1.oversight_pb2 import Approval, ApproveRequest
from gatecell.v1.runtime_pb2 import ExecuteRequest
from gatecell.workspace.inputs import Inputs

_CHANGED = Ask(Guardrail.TIER, "The tool changed after a person was first asked.")
_MOVED = Ask(Guardrail.TIER, "The workspace changed after a person was first asked.")


def ask(
    parts: Parts,
    tx: Transaction,
    standing: Standing,
    row: CallRow,
    passed: Passed,
    why: Ask,
    modified: bool = False,
) -> None:
    guardrail, reason = why.guardrail.value, why.reason
    verdicts.note_passed(
        parts, tx, row, passed, Outcome.NEEDS_APPROVAL, guardrail=guardrail, message=reason
    )
    shown = Approval(
        call_id=row.id,
        caller=row.caller,
        run_id=row.run or "",
        subject=row.subject or "",
        tool=row.tool,
        preview=row.preview,
        body=passed.tool.describe_body(),
        image=parts.pool.image_id(passed.tool.profile),
        grant=passed.describe_rights(),
        reason=reason,
        asked=tx.now,
        expires=tx.now + parts.policy.config.approvals.timeout,
    )
    sent = ExecuteRequest()
    if view := passed.view:
        shown.input_files.extend(view.inputs.describe())
        if row.run:
            shown.snapshot = view.snapshot
        for path, content in view.inputs.files.items():
            sent.files.add(path=path, content=content, trusted=view.inputs.trusted)
    waiting = ApprovalRow(
        call=row.id,
        expires=shown.expires,
        binding=_binding(parts, row, passed),
        shown=shown.SerializeToString(),
        arguments=passed.text,
        limits=json.dumps(passed.asked_limits),
        modified=modified,
        files=sent.SerializeToString(),
    )
    approvals.put(tx, waiting)
    result = plain(Outcome.NEEDS_APPROVAL, f"{reason} The call waits for a person's approval.")
    result.guardrail = guardrail
    attach(parts, row, result, standing)


def approve(
    parts: Parts, tx: Transaction, row: CallRow, reviewer: str, answer: ApproveRequest
) -> CallRow:
    """Returns the row approved; or waiting again, or ended, if what was shown no longer holds."""
    waiting = still_waiting(tx, row)
    if answer.binding != waiting.binding:
        raise Conflict("The call is not as it was shown to you. Look at it again.")
    standing = stored.load(tx, row.caller, row.run)
    passed = _as_shown(parts, tx, standing, row, waiting)
    if passed is None:
        return row
    if answer.HasField("arguments"):
        request = _request(row, waiting)
        request.arguments = answer.arguments
        changed = checkpoints.decide(parts, tx, request, standing, Paid.STEP)
        if isinstance(changed, Refusal):
            raise BadRequest(f"The gate refuses the new arguments, so the call waits. {changed}")
        waiting.modified |= changed.text != passed.text
        waiting.arguments, waiting.binding = changed.text, _binding(parts, row, changed)
        passed = changed
    waiting.reviewer, waiting.expires = reviewer, tx.now + parts.policy.config.approvals.timeout
    approvals.put(tx, waiting)
    details = {"reviewer": reviewer, "body": passed.tool.body_digest}
    if waiting.modified:
        details["arguments"] = records.masked(passed)
    verdict = "modified" if waiting.modified else "approved"
    chain.append(tx, chain.Kind.APPROVAL, row.about, verdict, **details)
    row.outcome = row.result = None
    # The server that was asked may have a client who follows the call's output.
    if not any(seat.ready and seat.id == row.server for seat in servers.alive(tx)):
        row.server = tx.server
    calls.move(tx, row, State.APPROVED)
    return row


def deny(parts: Parts, tx: Transaction, row: CallRow, reviewer: str, reason: str) -> CallRow:
    still_waiting(tx, row)
    chain.append(tx, chain.Kind.APPROVAL, row.about, "denied", reviewer=reviewer, reason=reason)
    message = f"A person denied this call: {reason}" if reason else "A person denied this call."
    return end(parts, tx, row, plain(Outcome.DENIED, message))


def lapse(parts: Parts, tx: Transaction) -> list[CallRow]:
    """Silence is a denial. So is an approval that could not be used within the same time."""
    return [_lapse(parts, tx, calls.require(tx, call)) for call in approvals.expired(tx)]


def _lapse(parts: Parts, tx: Transaction, row: CallRow) -> CallRow:
    if row.state == State.WAITING:
        message = "Nobody approved this call in time."
    else:
        message = "This call was approved, but could not start before the approval lapsed."
    return end(parts, tx, row, plain(Outcome.DENIED, message))


def start(parts: Parts, call: LiveCall, tx: Transaction) -> CallRow:
    """Runs the gate again on an approved call, and reserves it a place.

    The approval is used up only once the call holds a cell, so a restart before that loses nothing.
    """
    row, call.started = calls.require(tx, call.id), False
    if row.state != State.APPROVED or row.server != tx.server:
        return row
    agreed = approvals.get(tx, row.id)
    if agreed.expires <= tx.now:
        return _lapse(parts, tx, row)
    standing = stored.load(tx, row.caller, row.run)
    passed = _as_shown(parts, tx, standing, row, agreed)
    if passed is None:
        return row
    if not call.cell or not call.passed or call.passed.tool.limits != passed.tool.limits:
        checkpoints.take_place(parts, call, passed, tx)
        call.passed = passed
        return row
    if call.turn:
        call.turn.require(tx)
    call.passed, call.modified, call.started = passed, bool(agreed.modified), True
    verdicts.allow(parts, tx, standing, row, passed, approved_by=agreed.reviewer)
    approvals.remove(tx, row.id)
    calls.move(tx, row, State.RUNNING)
    stored.save(tx, row.caller, standing)
    return row


def _as_shown(
    parts: Parts, tx: Transaction, standing: Standing, row: CallRow, waiting: ApprovalRow
) -> Passed | None:
    """The gate's decision, if it is for what the reviewer saw. If not, ends the call or re-asks."""
    request = _request(row, waiting)
    decision = checkpoints.decide(parts, tx, request, standing, Paid.STEP)
    if isinstance(decision, TimeIsHeld):
        raise Overloaded(str(decision), 1.0)
    if isinstance(decision, Refusal):
        result = verdicts.note_refusal(parts, tx, standing, row, request, decision)
        end(parts, tx, row, result, standing)
    elif _binding(parts, row, decision) != waiting.binding:
        seen = Approval.FromString(waiting.shown).snapshot
        why = _MOVED if decision.view and decision.view.snapshot != seen else _CHANGED
        ask(parts, tx, standing, row, decision, why, bool(waiting.modified))
        calls.move(tx, row, State.WAITING)
    else:
        return decision
    return None


def still_waiting(tx: Transaction, row: CallRow) -> ApprovalRow:
    if row.state != State.WAITING:
        raise Conflict(f"This call no longer waits: it is {row.outcome or row.state}.")
    waiting = approvals.get(tx, row.id)
    if waiting.expires <= tx.now:
        raise Conflict("This call no longer waits: its time ran out.")
    return waiting


def _request(row: CallRow, waiting: ApprovalRow) -> Request:
    inputs = Inputs.read(ExecuteRequest.FromString(waiting.files or b"").files)
    return Request(row.caller, row.tool, waiting.arguments, json.loads(waiting.limits), inputs)


def _binding(parts: Parts, row: CallRow, passed: Passed) -> str:
    tool = passed.tool
    image = parts.pool.image_id(tool.profile)
    bound = [row.id, passed.text, tool.body_digest, image, passed.describe_rights()]
    if view := passed.view:
        bound += view.version, view.inputs.digest
    return hashlib.sha256(json.dumps(bound).encode()).hexdigest()
