"""What follows from each answer of the gate: its charges and its audit record.

These change the row and the standing that they are given, and leave saving both to their caller.
"""

from typing import Any

from gatecell.calls import records
from gatecell.calls.ending import close, count_refusal
from gatecell.calls.parts import Parts
from gatecell.gate import budgets
from gatecell.gate.budgets import OverBudget
from gatecell.gate.decision import Passed, Request
from gatecell.gate.refusal import Refusal
from gatecell.gate.state import Standing
from gatecell.outcomes import ALLOWED
from gatecell.store.audit import chain
from gatecell.store.calls import CallRow
from gatecell.store.transaction import Transaction
from gatecell.v1.calls_pb2 import CallResult
from gatecell.v1.enums import WIRE_OUTCOME


def allow(
    parts: Parts, tx: Transaction, standing: Standing, row: CallRow, passed: Passed, **details: Any
) -> None:
    row.held, row.server, row.result = passed.limits.timeout, tx.server, None
    budgets.charge(standing, "cost", passed.tool.spec.price)
    budgets.hold(standing, row.held)
    note_passed(parts, tx, row, passed, ALLOWED, **details)


def note_passed(
    parts: Parts, tx: Transaction, row: CallRow, passed: Passed, outcome: str, **details: Any
) -> None:
    arguments = records.masked(passed)
    row.preview = arguments[: records.PREVIEW]
    if grant := records.recorded_rights(passed):
        details["grant"] = grant
    if passed.asked_limits:
        details["limits"] = passed.asked_limits
    if view := passed.view:
        if view.snapshot:
            details["snapshot"] = view.snapshot
        if view.inputs.files:
            details |= {"input_files": view.inputs.describe(), "inputs": view.inputs.digest}
    image = parts.pool.image_id(passed.tool.profile)
    _record(parts, tx, row, outcome, arguments=arguments, image=image, **details)


def refuse(
    parts: Parts,
    tx: Transaction,
    standing: Standing,
    row: CallRow,
    request: Request,
    refusal: Refusal,
) -> None:
    """For a call that is refused as it arrives, so that one record says all."""
    close(parts, tx, row, note_refusal(parts, tx, standing, row, request, refusal), standing)


def note_refusal(
    parts: Parts,
    tx: Transaction,
    standing: Standing,
    row: CallRow,
    request: Request,
    refusal: Refusal,
) -> CallResult:
    details, message = records.of_refused(parts.policy, request), str(refusal)
    row.preview = details["arguments"][: records.PREVIEW]
    if request.limits:
        details["limits"] = request.limits
    if request.inputs.files:
        details["inputs"] = request.inputs.digest
    if isinstance(refusal, OverBudget):
        details["budget"] = refusal.budget
    guardrail = refusal.guardrail.value
    _record(parts, tx, row, refusal.outcome, guardrail=guardrail, message=message, **details)
    count_refusal(parts, tx, row, standing, refusal)
    return CallResult(outcome=WIRE_OUTCOME[refusal.outcome], guardrail=guardrail, message=message)


def _record(parts: Parts, tx: Transaction, row: CallRow, outcome: str, **details: Any) -> None:
    config = parts.policy.config.digest
    chain.append(tx, chain.Kind.DECISION, row.about, outcome, **details, config=config)
