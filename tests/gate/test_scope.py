import pytest

from gatecell.gate.refusal import Refusal
from gatecell.gate.scope import require_in_scope
from gatecell.gate.state import RunState

RUN = RunState(scope={"tickets": [1, 41, "T-7"], "others": [42]})


def objection(arguments, run=RUN, sensitive=()):
    try:
        require_in_scope({"id": "tickets"}, arguments, run, sensitive)
    except Refusal as refusal:
        return refusal
    return None


@pytest.mark.parametrize("value", [41, "T-7", [1, 41]])
def test_members_of_the_scope_pass(value):
    assert objection({"id": value}) is None


@pytest.mark.parametrize("value", [42, "41", "t-7", True, None, [], [41, 42], [[41]], {"41": 1}])
def test_anything_else_is_blocked(value):
    refusal = objection({"id": value})
    assert (refusal.outcome, refusal.guardrail) == ("blocked", "scope")


def test_leaving_the_argument_out_is_no_way_round():
    assert objection({})


@pytest.mark.parametrize("run", [None, RunState(), RunState(scope={"tickets": []})])
def test_without_a_scope_nothing_passes(run):
    assert "no tickets" in str(objection({"id": 41}, run))


def test_the_model_is_told_what_would_pass_unless_that_is_sensitive():
    assert "T-7" in str(objection({"id": 2}))
    assert "T-7" not in str(objection({"id": 2}, sensitive=["id"]))
