import pytest

from gatecell.gate import budgets
from gatecell.gate.budgets import Paid
from gatecell.gate.decision import Passed
from gatecell.units import HOUR
from tests.gate.deciding import Gate


def finish(gate, n=1, result="same", failed=False):
    passed = gate.decide(n)
    assert isinstance(passed, Passed), passed
    gate.spend(steps=1)
    budgets.note_result(gate.run, "t", passed.digest, result, failed)


def test_the_defaults_hold_a_day_of_work_with_its_mishaps():
    gate = Gate()
    for n in range(8 * 60 * 6):
        finish(gate, n, failed=n % 10 < 3)
        gate.spend(time=5, cost=0.05, refusals=n % 20 == 0)
    assert gate.decide().limits.timeout == 30


@pytest.mark.parametrize(
    ("turn", "budget", "most"),
    [
        (lambda gate, n: finish(gate), "repeats", 2),
        (lambda gate, n: finish(gate, n, failed=True), "retries", 20),
        (lambda gate, n: gate.spend(refusals=1), "refusals", 500),
        (lambda gate, n: finish(gate, n % 2), "steps", 10_000),
    ],
)
def test_the_defaults_stop_each_kind_of_loop(turn, budget, most):
    gate = Gate()
    for n in range(most):
        turn(gate, n)
        if not isinstance(decision := gate.decide(1 if budget == "repeats" else -1), Passed):
            break
    assert (decision.outcome, decision.budget) == ("over_budget", budget)


def test_a_success_ends_a_streak_of_failures():
    gate = Gate(budget={"retries": 2})
    for n, failed in enumerate([True, False, True, False, True, True]):
        finish(gate, n, failed=failed)
    assert gate.decide().budget == "retries"


def test_ten_prices_of_a_tenth_fit_a_budget_of_one():
    gate = Gate({"price": 0.1}, budget={"cost": 1})
    for n in range(10):
        finish(gate, n)
        gate.spend(cost=0.1)
    assert gate.decide().budget == "cost"


def test_a_call_gets_only_the_time_that_running_calls_do_not_hold():
    gate = Gate(budget={"time": 50})
    gate.spend(time=10)
    budgets.hold(gate.standing, 30)
    assert gate.decide().limits.timeout == 10
    budgets.hold(gate.standing, 10)
    refusal = gate.decide()
    assert (refusal.budget, refusal.exhausts) == ("time", None)
    budgets.hold(gate.standing, -40)
    assert gate.decide().limits.timeout == 30


def test_a_deadline_shortens_and_then_refuses_even_a_call_that_has_paid():
    gate = Gate()
    gate.run.deadline = gate.standing.now + 7
    assert gate.decide(paid=Paid.ALL).limits.timeout == 7
    gate.standing.now += 7
    assert gate.decide(paid=Paid.ALL).budget == "deadline"


@pytest.mark.parametrize("meter", ["steps", "time", "cost"])
def test_an_hourly_budget_covers_calls_with_no_run_and_starts_again(meter):
    gate = Gate({"price": 1}, hourly={meter: 5})
    gate.standing.run = None
    gate.spend(**{meter: 5})
    budgets.turn_the_hour(gate.standing.caller, gate.standing.now + HOUR - 1)
    assert gate.decide().budget == f"hourly.{meter}"
    budgets.turn_the_hour(gate.standing.caller, gate.standing.now + HOUR)
    assert isinstance(gate.decide(), Passed)


def test_renewals_do_not_pile_up_and_stop_at_ten_budgets_by_default():
    gate, granted = Gate(budget={"steps": 3}), []
    for _ in range(12):
        for _ in range(2):
            budgets.renew(gate.caller, gate.run, gate.standing.now)
        granted.append(budgets.left(gate.caller, gate.run)["steps"])
        gate.spend(steps=granted[-1])
    assert granted == [3] * 10 + [0] * 2
