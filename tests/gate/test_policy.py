import copy

import pytest

from gatecell.gate.budgets import Paid
from gatecell.gate.decision import Passed
from tests.gate.deciding import Gate


def rule(when, then="refuse"):
    return {"rules": [{"when": when, "then": then}]}


def test_the_first_step_that_objects_decides():
    tool = {"tier": "consequential", "scope": {"n": "ids"}, "price": 2, **rule("args.n == 2")}
    gate = Gate(tool, budget={"cost": 1})
    gate.run.scope = {"ids": [1, 2]}
    assert gate.decide("x", tool="unknown").guardrail == "allowlist"
    assert [gate.decide(n).guardrail for n in ("x", 3, 2, 1)] == [
        "schema",
        "scope",
        "rule",
        "budget",
    ]
    gate.run.extended["cost"] = 1
    assert gate.decide(1).ask.guardrail == "tier"
    gate.standing.caller.stopped = "Stopped."
    assert gate.decide(1).guardrail == "run"


@pytest.mark.parametrize(("tier", "asks"), [("read", 0), ("write", 0), ("consequential", 1)])
def test_only_the_top_tier_asks_a_person(tier, asks):
    assert bool(Gate({"tier": tier}).decide().ask) == asks


def test_scope_and_rules_see_the_arguments_as_the_tool_will():
    gate = Gate({"scope": {"n": "ids"}, **rule("args.n > 100", "ask")})
    gate.run.scope = {"ids": [101]}
    passed = gate.decide("101")
    assert (passed.text, passed.ask.guardrail) == ('{"n":101}', "rule")


def test_a_rule_sees_the_caller_the_run_and_the_end_user():
    gate = Gate(rule("caller.name == 'agent' && run.id == 'r' && subject == 'user-7'"))
    assert isinstance(gate.decide(), Passed)
    gate.run.subject = "user-7"
    assert gate.decide().guardrail == "rule"


def test_a_rule_that_errors_refuses_even_if_it_would_only_ask():
    assert Gate(rule("1 / args.n > 5", "ask")).decide(0).outcome == "blocked"


def test_a_call_that_waited_is_not_held_against_itself():
    gate = Gate({"price": 1, **rule("run.steps > 0 || run.cost > 0.0")}, budget={"steps": 1})
    gate.spend(steps=1)
    assert isinstance(gate.decide(paid=Paid.STEP), Passed)
    gate.spend(cost=1)
    assert isinstance(gate.decide(paid=Paid.ALL), Passed)


def test_a_call_can_lower_one_limit_and_keeps_the_rest():
    limits = Gate().decide(timeout=5).limits
    assert limits == Gate().decide().limits.model_copy(update={"timeout": 5})
    assert Gate().decide(timeout=31).outcome == "invalid"


def test_deciding_changes_nothing():
    gate = Gate({"price": 1})
    before = copy.deepcopy(gate.standing)
    assert (gate.decide().text, gate.decide("x").outcome) == ('{"n":1}', "invalid")
    assert gate.standing == before
