"""Budgets: what is left, whether a call fits, and what each event costs.

A step and a price are charged when a call is admitted. Its whole time limit is held until it ends,
and a call is never given more time than is left, so parallel calls cannot overspend.
"""

import math
from collections.abc import Mapping
from enum import Enum, auto

from gatecell.config.callers import Caller
from gatecell.gate.refusal import Guardrail, Refusal
from gatecell.gate.state import METERS, Account, Amounts, CallerState, Meter, RunState, Standing
from gatecell.gate.tool import CompiledTool
from gatecell.outcomes import Outcome
from gatecell.units import HOUR, format_duration

_CEILING_FACTOR = 10
_LEAST_TIME = 0.01


class Paid(Enum):
    """What was charged when a call that had to wait was admitted."""

    NOTHING = auto()
    STEP = auto()
    """It waited for a person."""
    ALL = auto()
    """It waited for a cell."""


class OverBudget(Refusal):
    def __init__(self, budget: str, message: str, exhausts: Account | None = None) -> None:
        super().__init__(Outcome.OVER_BUDGET, Guardrail.BUDGET, message)
        self.budget = budget
        self.exhausts = exhausts
        """The account that this refusal stops."""


class TimeIsHeld(OverBudget):
    """The one refusal that passes by itself."""

    def __init__(self) -> None:
        message = "Running calls hold what is left of the time budget. Try again when they end."
        super().__init__("time", message)


def limit(caller: Caller, run: RunState, meter: Meter) -> float:
    budget: float = getattr(caller.budget, meter)
    ceiling: float = getattr(caller.ceiling, meter) or _CEILING_FACTOR * budget
    return min(run.renewed.get(meter, 0) + budget, ceiling) + run.extended.get(meter, 0)


def left(caller: Caller, run: RunState) -> Amounts:
    return {meter: max(0, _rest(limit(caller, run, meter), run, meter)) for meter in METERS}


def overdrawn(caller: Caller, run: RunState) -> OverBudget | None:
    """Refusals and reported cost are counted after the fact, so they can stop a run at any time."""
    if _rest(limit(caller, run, "refusals"), run, "refusals") <= 0:
        return _run_is_spent(caller, run, "refusals")
    if _rest(limit(caller, run, "cost"), run, "cost") < 0:
        return _run_is_spent(caller, run, "cost")
    return None


def require_open(caller: Caller, run: RunState, now: float, paid: Paid) -> None:
    """Refuses every call of a run that a budget has stopped, but those that have their share."""
    if run.deadline is not None and now >= run.deadline:
        raise _run_is_spent(caller, run, "deadline")
    if paid is not Paid.ALL:
        if run.exhausted:
            raise _run_is_spent(caller, run, run.exhausted)
        if spent := overdrawn(caller, run):
            raise spent


def require_room(
    caller: Caller, standing: Standing, tool: CompiledTool, call: str, paid: Paid
) -> tuple[float, str]:
    """Refuses a call that does not fit. Returns the most time it may take, and what sets that."""
    run, hour = standing.run, standing.caller
    times = [(math.inf, "")]
    if run and run.deadline is not None:
        times.append((max(run.deadline - standing.now, _LEAST_TIME), "the run's deadline"))
    if paid is Paid.ALL:
        return min(times)
    needs: Amounts = {"steps": paid is Paid.NOTHING, "time": _LEAST_TIME, "cost": tool.spec.price}
    if run:
        _require_run_room(caller, run, needs)
        _require_progress(caller, run, tool, call)
        rest = _rest(limit(caller, run, "time"), run, "time")
        times.append((rest - run.held, "the run's time budget"))
    _require_hourly_room(caller, hour, needs, standing.now)
    if caller.hourly.time is not None:
        rest = _rest(caller.hourly.time, hour, "time")
        times.append((rest - hour.held, "the caller's hourly time budget"))
    if min(times)[0] < _LEAST_TIME:
        raise TimeIsHeld
    return min(times)


def _require_run_room(caller: Caller, run: RunState, needs: Amounts) -> None:
    for meter, need in needs.items():
        if _rest(limit(caller, run, meter), run, meter) < need:
            raise _run_is_spent(caller, run, meter)


def _require_hourly_room(caller: Caller, hour: CallerState, needs: Amounts, now: float) -> None:
    for meter, need in needs.items():
        most = getattr(caller.hourly, meter)
        if most is not None and _rest(most, hour, meter) < need:
            wait = format_duration(math.ceil(hour.hour_ends - now))
            message = f"This caller's hourly {meter} budget is spent. It starts again in {wait}."
            raise OverBudget(f"hourly.{meter}", message, hour)


def _require_progress(caller: Caller, run: RunState, tool: CompiledTool, call: str) -> None:
    budget = caller.budget
    if run.failures.get(tool.name, 0) >= budget.retries:
        raise _run_is_spent(caller, run, "retries")
    if not tool.spec.polling and call == run.last_call and run.repeats + 1 >= budget.repeats:
        raise OverBudget(
            "repeats",
            "This exact call has just been made with the same result, and the repeats budget"
            f" ({budget.repeats} in a row) is reached. Use that result, or change the call.",
        )


def _run_is_spent(caller: Caller, run: RunState, budget: str) -> OverBudget:
    if budget == "deadline":
        what = "deadline has passed"
    elif budget == "retries":
        what = f"retries budget is spent: a tool failed {caller.budget.retries} times in a row"
    else:
        what = f"{budget} budget is spent"
    advice = "The run is stopped; tell the user what is done and what is not."
    return OverBudget(budget, f"This run's {what}. {advice}", run)


def _rest(most: float, account: Account, meter: Meter) -> float:
    # Rounded, so that ten prices of 0.1 fit a budget of 1 exactly.
    return round(most - account.spent.get(meter, 0), 9)


def turn_the_hour(caller: CallerState, now: float) -> None:
    """A caller's hour starts with its first call after the last hour ended."""
    if now >= caller.hour_ends:
        caller.spent, caller.exhausted, caller.hour_ends = {}, "", now + HOUR


def charge(standing: Standing, meter: Meter, amount: float) -> None:
    for account in standing.accounts:
        account.spent[meter] = round(account.spent.get(meter, 0) + amount, 9)


def hold(standing: Standing, seconds: float) -> None:
    """Sets time aside for a call, or with a negative amount gives it back."""
    for account in standing.accounts:
        account.held = max(0.0, round(account.held + seconds, 9))


def release(standing: Standing, held: float, used: float | None) -> None:
    """Charges an ended call's time. After a crash that is unknown, so it pays for all it held."""
    hold(standing, -held)
    charge(standing, "time", held if used is None else min(used, held))


def count_refusal(caller: Caller, standing: Standing, refusal: Refusal | None) -> OverBudget | None:
    """Returns the budget that now stops an account. A person's denial has no `refusal`."""
    if isinstance(refusal, OverBudget) and refusal.exhausts:
        return refusal
    if standing.run is None or (refusal and refusal.guardrail is Guardrail.RUN):
        return None
    charge(standing, "refusals", 1)
    return overdrawn(caller, standing.run)


def exhaust(spent: OverBudget) -> bool:
    """Stops the account, and says whether it had been going until now."""
    if spent.exhausts is None or spent.exhausts.exhausted:
        return False
    spent.exhausts.exhausted = spent.budget
    return True


def note_ending(
    run: RunState, tool: CompiledTool, call: str, outcome: Outcome, ran: Mapping[str, object]
) -> None:
    """For a call whose tool started. `ran` is what its audit record says of the result."""
    if outcome not in (Outcome.CANCELLED, Outcome.INTERRUPTED):
        failed = outcome in (Outcome.LIMIT_EXCEEDED, Outcome.ERROR) or (
            outcome is Outcome.FAILED and not tool.spec.runs_code
        )
        result = f"{outcome} {ran['exit_code']} {ran['output_digest']}"
        note_result(run, tool.name, call, result, failed)


def note_result(run: RunState, name: str, call: str, result: str, failed: bool) -> None:
    """Counts failures and repeats. `call` and `result` are digests."""
    if failed:
        run.failures[name] = run.failures.get(name, 0) + 1
    else:
        run.failures.pop(name, None)
    run.repeats = run.repeats + 1 if (call, result) == (run.last_call, run.last_result) else 1
    run.last_call, run.last_result = call, result


def note_progress(run: RunState) -> None:
    """The workspace has changed, so the same call may now give another result."""
    run.last_call, run.last_result, run.repeats = "", "", 0


def renew(caller: Caller, run: RunState, now: float) -> None:
    for meter, spent in run.spent.items():
        run.renewed[meter] = max(run.renewed.get(meter, 0), spent - run.extended.get(meter, 0))
    _reopen(caller, run, now)


def extend(caller: Caller, run: RunState, by: Amounts, now: float) -> None:
    for meter, amount in by.items():
        run.extended[meter] = run.extended.get(meter, 0) + amount
    _reopen(caller, run, now)


def _reopen(caller: Caller, run: RunState, now: float) -> None:
    """The run stays stopped if the budget that stopped it still has nothing left."""
    empty = [meter for meter, rest in left(caller, run).items() if not rest]
    late = run.deadline is not None and now >= run.deadline
    if not (run.exhausted in empty or (late and run.exhausted == "deadline")):
        run.exhausted = ""
    run.failures, run.repeats = {}, 0
