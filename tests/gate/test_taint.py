import json

import pytest

from gatecell.config.document import ConfigError, Document
from gatecell.config.root import Config
from gatecell.gate import taint
from gatecell.gate.budgets import Paid
from gatecell.gate.decision import Request
from gatecell.gate.policy import Policy
from gatecell.gate.refusal import Guardrail
from gatecell.gate.state import Mark, RunState, Standing
from gatecell.v1.files_pb2 import InputFile
from gatecell.workspace.inputs import Inputs
from tests.harness import ECHO, config

OUT = {"egress": ["https://api.example.com/**"]}
ARGUMENTS = {
    "n": {"type": "integer"},
    "flag": {"type": "boolean"},
    "state": {"enum": ["open", "closed"]},
    "maybe": {"anyOf": [{"const": "x"}, {"type": "string"}]},
    "note": {"type": "string"},
    "sort": {"type": "string", "default": "newest"},
    "states": {"type": "array", "items": {"enum": ["open"]}},
    "notes": {"type": "array", "items": {"type": "string"}},
    "page": {"type": "object", "properties": {"size": {"type": "integer"}, "q": {}}},
    "counts": {"type": "object", "additionalProperties": {"type": "integer"}},
}
SEND = ECHO | OUT | {"parameters": {"type": "object", "properties": ARGUMENTS}}
TOOLS = {
    "send": SEND,
    "exempt": SEND,
    "local": ECHO | {"parameters": SEND["parameters"]},
    "with_token": ECHO | {"parameters": SEND["parameters"], "token": {"audience": "a"}},
    "with_files": ECHO | OUT | {"workspace": "read", "unattended": True},
    "code": OUT
    | {"builtin": "run_python", "tier": "write", "unattended": True, "workspace": "none"},
    "ruled": ECHO | {"rules": [{"when": "run.tainted", "then": "refuse"}]},
    "feed": ECHO | {"untrusted": True},
}


def compiled(**sections):
    return Policy(Document(config(TOOLS, server={"http": "127.0.0.1:0"}, **sections)).parse(Config))


POLICY = compiled(taint={"exempt": ["exempt"]})


def decide(tool, arguments, *, marked=True, run=True, paid=Paid.NOTHING):
    standing = Standing(0, run=RunState(id="r", scope={"users": ["ann"]}) if run else None)
    if marked:
        taint.mark(standing, Mark("a page"))
    return POLICY.decide(Request("agent", tool, json.dumps(arguments)), standing, paid)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"n": 41, "flag": True},
        {"state": "open", "states": ["open"]},
        {"maybe": "x"},
        {"note": "ann", "notes": ["ann"]},
        {"page": {"size": 3}},
    ],
)
def test_numbers_enums_and_scope_values_go_out_of_a_marked_run(arguments):
    assert decide("send", arguments).ask is None


@pytest.mark.parametrize(
    "arguments",
    [
        {"note": "the password"},
        {"maybe": "y"},
        {"sort": "the password"},
        {"notes": ["ann", "bob"]},
        {"page": {"q": ["the password"]}},
        {"counts": {"the password": 1}},
    ],
)
@pytest.mark.parametrize("tool", ["send", "with_token"])
def test_the_models_own_text_needs_a_person_only_once_the_run_is_marked(tool, arguments):
    guardrail, reason = decide(tool, arguments).ask
    assert guardrail is Guardrail.TAINT
    assert "a page" in reason
    assert repr(next(iter(arguments))) in reason
    assert decide(tool, arguments, marked=False).ask is None


@pytest.mark.parametrize(("tool", "arguments"), [("with_files", {}), ("code", {"code": "ann"})])
def test_unattended_code_and_files_need_a_person_whatever_the_arguments(tool, arguments):
    assert decide(tool, arguments).ask.guardrail is Guardrail.TAINT


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("local", {"note": "any"}), ("exempt", {"note": "any"}), ("run_python", {"code": "1"})],
)
def test_inside_work_and_exempt_tools_go_on(tool, arguments):
    assert decide(tool, arguments).ask is None


@pytest.mark.parametrize("trusted", [True, False])
def test_input_files_hold_up_their_own_call_unless_they_are_vouched_for(trusted):
    inputs = Inputs.read([InputFile(path=b"a", content=b"text", trusted=trusted)])
    decision = POLICY.decide(Request("agent", "with_files", "", inputs=inputs), Standing(0))
    assert (decision.ask is None) == trusted


def test_calls_with_no_run_share_their_callers_mark():
    assert "This caller" in decide("send", {"note": "x"}, run=False).ask.reason


def test_a_mark_that_came_while_a_call_queued_counts_only_if_it_sees_files():
    assert decide("send", {"note": "x"}, paid=Paid.ALL).ask is None
    assert decide("with_files", {}, paid=Paid.ALL).ask


def test_rules_see_the_mark():
    assert decide("ruled", {}).guardrail is Guardrail.RULE
    assert decide("ruled", {}, marked=False).ask is None


def test_egress_and_untrusted_tools_are_sources():
    sources = {name for name, tool in POLICY.tools.items() if taint.source_of(tool)}
    assert sources == {"send", "exempt", "with_files", "code", "feed"}


def test_the_first_cause_and_the_latest_are_kept():
    standing = Standing(0)
    assert [taint.mark(standing, Mark(reason)) for reason in "aabcdefg"].count(False) == 1
    assert "".join(mark.reason for mark in standing.caller.marks) == "adefg"


def test_a_reviewer_is_pointed_to_the_latest_output_of_a_tool_as_well_as_the_first():
    standing = Standing(0)
    news = [taint.mark(standing, Mark("a page", call)) for call in "11233"]
    assert news == [True, False, False, False, False]
    assert [mark.call for mark in standing.caller.marks] == ["1", "3"]


def test_exempting_an_unknown_tool_is_a_mistake():
    with pytest.raises(ConfigError, match="did you mean 'send'"):
        compiled(taint={"exempt": ["sned"]})
