"""The transactions in which the gate decides a call: when it arrives, and after it has queued."""

import hashlib
import json

from gatecell.calls import approval, checkpoints, verdicts
from gatecell.calls import standing as stored
from gatecell.calls.ending import end
from gatecell.calls.live import LiveCall
from gatecell.calls.parts import Parts
from gatecell.gate import budgets
from gatecell.gate.arguments import parse
from gatecell.gate.budgets import OverBudget, Paid
from gatecell.gate.decision import Ask, Passed, Request
from gatecell.gate.refusal import Guardrail, Refusal
from gatecell.gate.state import Standing
from gatecell.outcomes import Outcome
from gatecell.store import approvals, calls
from gatecell.store.calls import CallRow, State
from gatecell.store.locks import caller_lock, tool_lock
from gatecell.store.transaction import Transaction

_CHANGED = Ask(Guardrail.RULE, "The policy for this tool, or where its path leads, has changed.")
_SEND_AGAIN = "That came about while the call waited. Send the call again."


def admit(parts: Parts, call: LiveCall, tx: Transaction) -> CallRow:
    """The call's row, its idempotency key, its share of the budget and its audit record.

    A resend returns the earlier call's row. Raises RetryLater before anything is written.
    """
    request = call.request
    row = CallRow(call.id, request.caller, call.run, None, request.tool, State.ENDED, tx.server, "")
    earlier = None
    if call.idempotency:
        earlier, fingerprint = calls.with_key(tx, call.idempotency), _fingerprint(request)
        if earlier is None:
            row.idempotency, row.request = call.idempotency, fingerprint
        elif earlier.request == fingerprint:
            return earlier
    standing = stored.load(tx, request.caller, call.run)
    row.subject = (standing.run and standing.run.subject) or None
    decision = _reused_key() if earlier else _decide(parts, call, tx, standing, row.subject)

    if isinstance(decision, Refusal):
        verdicts.refuse(parts, tx, standing, row, request, decision)
    else:
        budgets.charge(standing, "steps", 1)
        if decision.ask:
            row.state = State.WAITING
            approval.ask(parts, tx, standing, row, decision, decision.ask)
        else:
            row.state = State.RUNNING
            call.passed = decision
            verdicts.allow(parts, tx, standing, row, decision)
    calls.add(tx, row)
    if standing.run or row.state != State.ENDED or isinstance(decision, OverBudget):
        stored.save(tx, request.caller, standing)
    return row


def locks(parts: Parts, call: LiveCall) -> list[str]:
    """What `admit` touches."""
    request = call.request
    tool = parts.policy.tools.get(request.tool)
    shared_rate = [tool_lock(tool.name)] if tool and tool.spec.rate else []
    return [caller_lock(request.caller), *shared_rate]


def check_again(parts: Parts, call: LiveCall, tx: Transaction) -> CallRow:
    """For a call that queued: the config, its run or its files may have changed meanwhile."""
    row, before = calls.require(tx, call.id), call.passed
    assert before is not None
    if row.state == State.ENDED:  # By another server, which took this one for dead.
        return row
    standing = stored.load(tx, row.caller, row.run)
    decision = checkpoints.decide(parts, tx, call.request, standing, Paid.ALL)
    if isinstance(decision, Passed):
        if not decision.ask and _essence(decision) == _essence(before):
            if decision.limits.timeout < before.limits.timeout:
                call.passed = decision
            else:
                before.view = decision.view
            return row
        guardrail, why = decision.ask or _CHANGED
        decision = Refusal(Outcome.BLOCKED, guardrail, f"{why} {_SEND_AGAIN}")
    result = verdicts.note_refusal(parts, tx, standing, row, call.request, decision)
    return end(parts, tx, row, result, standing, call=call)


def _decide(
    parts: Parts, call: LiveCall, tx: Transaction, standing: Standing, subject: str | None
) -> Passed | Refusal:
    policy, caller = parts.policy, call.request.caller
    if subject and (pace := policy.caller(caller).subject_rate):
        parts.pacing.count(tx, ("subject", caller, subject), pace, "This user's")
    decision = checkpoints.decide(parts, tx, call.request, standing)
    if isinstance(decision, Refusal):
        return decision
    tool = decision.tool
    if not decision.ask:
        checkpoints.take_place(parts, call, decision, tx)
    elif approvals.count_waiting(tx, caller) >= (most := policy.config.approvals.pending):
        return OverBudget("pending", f"{most} calls already wait for a person. Try again later.")
    if tool.spec.rate:
        parts.pacing.count(tx, ("tool", tool.name), tool.spec.rate, "This tool's")
    return decision


def _essence(passed: Passed) -> object:
    tool = passed.tool
    return tool.profile, tool.limits, tool.body_digest, passed.text, passed.describe_rights()


def _fingerprint(request: Request) -> str:
    """The same for a resend, however it spaces or orders its JSON."""
    try:
        arguments = json.dumps(parse(request.arguments), sort_keys=True)
    except Refusal:
        arguments = request.arguments
    return hashlib.sha256(
        f"{request.tool}\0{arguments}{request.inputs.digest}".encode()
    ).hexdigest()


def _reused_key() -> Refusal:
    message = "This idempotency key was already used for a different call. Use a new key."
    return Refusal(Outcome.INVALID, Guardrail.IDEMPOTENCY, message)
