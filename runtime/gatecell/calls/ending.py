"""The transaction that ends a call, however it ends: result, budgets and audit record together."""

import hashlib
import time
from functools import partial
from typing import Any

from gatecell.calls import checkpoints, marks
from gatecell.calls import standing as stored
from gatecell.calls.live import LiveCall
from gatecell.calls.model_form import for_model
from gatecell.calls.parts import Parts
from gatecell.framing import View
from gatecell.gate import budgets, taint
from gatecell.gate.budgets import OverBudget
from gatecell.gate.decision import Passed
from gatecell.gate.refusal import Refusal
from gatecell.gate.state import Standing
from gatecell.outcomes import Outcome
from gatecell.store import approvals, calls
from gatecell.store.audit import chain
from gatecell.store.calls import CallRow, State
from gatecell.store.transaction import Transaction
from gatecell.v1.calls_pb2 import CallResult
from gatecell.v1.enums import LIMIT, OUTCOME, WIRE_OUTCOME
from gatecell.workspace.history import Draft


def plain(outcome: Outcome, message: str) -> CallResult:
    """The result of a call whose tool gave none."""
    return CallResult(outcome=WIRE_OUTCOME[outcome], message=message)


def end(
    parts: Parts,
    tx: Transaction,
    row: CallRow,
    result: CallResult,
    standing: Standing | None = None,
    *,
    call: LiveCall | None = None,
) -> CallRow:
    """A call that has ended stays as it is. `call` is given if this server had allowed it."""
    if row.state == State.ENDED:
        return row
    standing = standing or stored.load(tx, row.caller, row.run)
    outcome = OUTCOME[result.outcome]
    crashed = outcome is Outcome.INTERRUPTED and call is None
    budgets.release(standing, row.held, None if crashed else result.wall_time)
    details: dict[str, Any] = {}
    if call and call.passed and result.cell_id:
        details = _settle(parts, tx, row, result, standing, call.passed, call.draft)
        details["latency"] = round(time.monotonic() - call.began, 6)
    elif call and call.passed:
        budgets.charge(standing, "cost", -call.passed.tool.spec.price)
    if result.message:
        details["message"] = result.message
    chain.append(tx, chain.Kind.RESULT, row.about, outcome, **details)
    if outcome is Outcome.DENIED:
        count_refusal(parts, tx, row, standing)
    if row.state != State.RUNNING:
        approvals.remove(tx, row.id)
    close(parts, tx, row, result, standing, call.seen if call else None)
    calls.move(tx, row, State.ENDED)
    stored.save(tx, row.caller, standing)
    return row


def _settle(
    parts: Parts,
    tx: Transaction,
    row: CallRow,
    result: CallResult,
    standing: Standing,
    passed: Passed,
    draft: Draft | None,
) -> dict[str, Any]:
    """Keeps what a tool that ran leaves behind, and returns the details for its record."""
    details = _what_ran(result)
    marks.before_output(tx, standing, row, passed, [found.reason for found in result.findings])
    if run := standing.run:
        if passed.view:
            checkpoints.commit(parts, tx, row, result, draft)
        budgets.note_ending(run, passed.tool, passed.digest, OUTCOME[result.outcome], details)
        if draft:
            details |= {"snapshot": result.files.snapshot, "changed": result.files.changed}
            if result.files.changed:
                budgets.note_progress(run)
    return details


def close(
    parts: Parts,
    tx: Transaction,
    row: CallRow,
    result: CallResult,
    standing: Standing,
    seen: View | None = None,
) -> None:
    row.held, row.ended = 0.0, tx.now
    attach(parts, row, result, standing, seen)
    tx.after_commit.append(partial(parts.reports.ended, row, result))


def attach(
    parts: Parts, row: CallRow, result: CallResult, standing: Standing, seen: View | None = None
) -> None:
    """Makes `result` what the caller gets for this call."""
    if standing.run:
        left = stored.allowance_left(parts.policy.caller(row.caller), standing.run)
        result.budget_left.CopyFrom(left)
    result.tainted = bool(taint.holder(standing).marks)
    result.for_model = for_model(row, result, seen or View())
    row.outcome, row.result = OUTCOME[result.outcome], result.SerializeToString()


def result_of(row: CallRow) -> CallResult:
    result = CallResult(call_id=row.id, tool=row.tool, run_id=row.run or "")
    result.MergeFromString(row.result or b"")
    return result


def count_refusal(
    parts: Parts, tx: Transaction, row: CallRow, standing: Standing, refusal: Refusal | None = None
) -> None:
    if spent := budgets.count_refusal(parts.policy.caller(row.caller), standing, refusal):
        raise_alert(tx, row.about, spent)


def raise_alert(tx: Transaction, about: chain.About, spent: OverBudget) -> None:
    """Stops the account, and records that once."""
    if budgets.exhaust(spent):
        chain.append(tx, chain.Kind.ALERT, about, budget=spent.budget, message=str(spent))


def _what_ran(result: CallResult) -> dict[str, Any]:
    stdout, stderr = result.stdout, result.stderr
    output = hashlib.sha256(b"%d %b" % (len(stdout), stdout))
    output.update(stderr)
    findings = [
        f"{found.stream} {found.start}:{found.end} {found.reason}" for found in result.findings
    ]
    return ({"findings": findings} if findings else {}) | {
        "cell": result.cell_id,
        "exit_code": result.exit_code if result.HasField("exit_code") else None,
        "limit": LIMIT.get(result.limit),
        "wall_time": round(result.wall_time, 6),
        "cpu_time": round(result.cpu_time, 6),
        "peak_memory": result.peak_memory,
        "stdout_bytes": len(stdout),
        "stderr_bytes": len(stderr),
        "output_digest": output.hexdigest(),
    }
