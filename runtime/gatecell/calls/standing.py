"""Moves the gate's state in and out of the store."""

from pydantic import TypeAdapter

from gatecell.config.callers import Caller
from gatecell.errors import NotFound
from gatecell.gate import budgets
from gatecell.gate.state import Account, Amounts, CallerState, RunState, Standing
from gatecell.store import runs
from gatecell.store.audit.chain import About
from gatecell.store.transaction import Transaction
from gatecell.v1.calls_pb2 import Allowance, Mark

_CALLER, _RUN = TypeAdapter(CallerState), TypeAdapter(RunState)


def load(tx: Transaction, caller: str, run: str | None) -> Standing:
    """A run that has not started is returned new."""
    stored = runs.get_caller(tx, caller)
    standing = Standing(tx.now, _CALLER.validate_json(stored) if stored else CallerState())
    budgets.turn_the_hour(standing.caller, tx.now)
    if run:
        stored = runs.get_run(tx, caller, run)
        standing.run = read_run(tx, caller, stored) if stored else RunState(id=run)
    return standing


def save(tx: Transaction, caller: str, standing: Standing) -> None:
    runs.put_caller(tx, caller, _CALLER.dump_json(standing.caller).decode())
    if standing.run:
        save_run(tx, caller, standing.run)


def read_run(tx: Transaction, caller: str, stored: str) -> RunState:
    run = _RUN.validate_json(stored)
    origin = _origin(tx, caller, run)
    return origin.with_own(run) if origin else run


def existing_run(tx: Transaction, caller: str, run: str) -> RunState:
    if stored := runs.get_run(tx, caller, run):
        return read_run(tx, caller, stored)
    raise NotFound(f"The caller {caller!r} has no run {run!r}.")


def save_run(tx: Transaction, caller: str, run: RunState) -> None:
    origin = _origin(tx, caller, run)
    for state in (run, run.with_own(origin)) if origin else (run,):
        runs.put_run(tx, caller, state.id, state.subject or None, _RUN.dump_json(state).decode())


def _origin(tx: Transaction, caller: str, run: RunState) -> RunState | None:
    """For a fork, the run that holds what its family shares."""
    stored = runs.get_run(tx, caller, run.origin) if run.origin not in ("", run.id) else None
    return _RUN.validate_json(stored) if stored else None


def about(caller: str, run: RunState | None) -> About:
    return About(caller, run.id, subject=run.subject or None) if run else About(caller)


def as_marks(account: Account) -> list[Mark]:
    return [Mark(reason=mark.reason, call_id=mark.call, tool=mark.tool) for mark in account.marks]


def as_allowance(amounts: Amounts) -> Allowance:
    return Allowance(
        steps=int(amounts.get("steps", 0)),
        time=amounts.get("time", 0),
        cost=amounts.get("cost", 0),
        refusals=int(amounts.get("refusals", 0)),
    )


def allowance_left(caller: Caller, run: RunState) -> Allowance:
    return as_allowance(budgets.left(caller, run))
