"""What a framework can do to its own runs. A model has no way to any of it."""

import json
import math
from typing import Any

from gatecell.calls import records
from gatecell.calls import standing as stored
from gatecell.calls.ending import raise_alert
from gatecell.calls.live import require_label
from gatecell.calls.parts import Parts
from gatecell.errors import BadRequest, Conflict
from gatecell.gate import budgets
from gatecell.gate.arguments import parse
from gatecell.gate.refusal import Refusal
from gatecell.gate.state import RunState, ScopeValue, Standing
from gatecell.store import runs
from gatecell.store.audit import chain
from gatecell.store.transaction import Transaction
from gatecell.units import KIB, format_size
from gatecell.v1.calls_pb2 import Run
from gatecell.v1.runtime_pb2 import OpenRunRequest, RenewRunRequest, ReportCostRequest

_LARGEST_SCOPE = 64 * KIB
_LARGEST_AMOUNT = 1e12


def open_run(parts: Parts, caller: str, request: OpenRunRequest, tx: Transaction) -> Run:
    """Opening again resets nothing, and cannot change a subject or scope that is set."""
    subject, scope = require_label("subject", request.subject), _parse_scope(request.scope)
    _, run = _load(tx, caller, request.run_id)
    before = (run.subject, run.scope, run.deadline)
    for name, given, held in (("subject", subject, run.subject), ("scope", scope, run.scope)):
        if given and held and given != held:
            raise Conflict(f"The run {run.id!r} is open with another {name}. Use a new run id.")
    if run.origin and subject and not run.subject:
        # An erasure finds runs by their subject, and would miss the rest of the family.
        raise Conflict("A run must be given its subject before it is forked.")
    run.subject, run.scope = run.subject or subject, run.scope or scope
    if run.deadline is None and request.HasField("deadline"):
        run.deadline = tx.now + require_amount("deadline", request.deadline)
    if before == (run.subject, run.scope, run.deadline) and runs.get_run(tx, caller, run.id):
        return describe(parts, caller, run)
    recorded = records.of_scope(parts.policy, run.scope)
    return record(parts, tx, caller, run, "opened", scope=recorded, deadline=run.deadline)


def renew_run(parts: Parts, caller: str, request: RenewRunRequest, tx: Transaction) -> Run:
    _, run = _load(tx, caller, request.run_id)
    if request.HasField("deadline"):
        run.deadline = tx.now + require_amount("deadline", request.deadline)
    budgets.renew(parts.policy.caller(caller), run, tx.now)
    return record(parts, tx, caller, run, "renewed", deadline=run.deadline)


def report_cost(parts: Parts, caller: str, request: ReportCostRequest, tx: Transaction) -> Run:
    standing, run = _load(tx, caller, request.run_id)
    budgets.charge(standing, "cost", require_amount("cost", request.cost))
    if spent := budgets.overdrawn(parts.policy.caller(caller), run):
        raise_alert(tx, stored.about(caller, run), spent)
    stored.save(tx, caller, standing)
    return record(parts, tx, caller, run, "charged", cost=request.cost)


def record(
    parts: Parts, tx: Transaction, caller: str, run: RunState, action: str, **details: Any
) -> Run:
    """Saves and audits a change to a run."""
    stored.save_run(tx, caller, run)
    chain.append(tx, chain.Kind.RUN, stored.about(caller, run), action, **details)
    return describe(parts, caller, run)


def describe(parts: Parts, caller: str, run: RunState) -> Run:
    return Run(
        run_id=run.id,
        caller=caller,
        subject=run.subject,
        scope=json.dumps(run.scope),
        spent=stored.as_allowance(run.spent),
        left=stored.allowance_left(parts.policy.caller(caller), run),
        deadline=run.deadline,
        exhausted=run.exhausted,
        stopped=run.stopped,
        marks=stored.as_marks(run),
    )


def require_amount(name: str, amount: float) -> float:
    if math.isnan(amount) or not 0 <= amount <= _LARGEST_AMOUNT:
        raise BadRequest(f"{name} must be a number from 0 to {_LARGEST_AMOUNT:g}, not {amount:g}.")
    return amount


def _load(tx: Transaction, caller: str, run_id: str) -> tuple[Standing, RunState]:
    standing = stored.load(tx, caller, require_label("run_id", run_id))
    if standing.run is None:
        raise BadRequest("run_id is empty.")
    return standing, standing.run


def _parse_scope(text: str) -> dict[str, list[ScopeValue]]:
    if len(text) > _LARGEST_SCOPE:
        raise BadRequest(f"The scope is larger than the limit of {format_size(_LARGEST_SCOPE)}.")
    form = 'a JSON object of lists of strings or numbers, such as {"ticket_ids": [41]}'
    try:
        scope = parse(text)
    except Refusal:
        raise BadRequest(f"The scope must be {form}.") from None
    for name, values in scope.items():
        if type(values) is not list or any(type(v) not in (str, int, float) for v in values):
            raise BadRequest(f"The scope must be {form}; {name[:64]!r} is not such a list.")
    return scope
