"""Definitions and dispatch for the model APIs, and through them the core of every adapter."""

import json
import pickle
import uuid
from concurrent.futures import ThreadPoolExecutor

import jsonschema_rs
import pytest
from anthropic.types import ToolParam
from openai.types.chat import ChatCompletionFunctionToolParam
from openai.types.responses import FunctionToolParam
from pydantic import TypeAdapter

from gatecell.errors import NotFound
from gatecell.integrations.anthropic import MessagesTools
from gatecell.integrations.loops import NeedsApproval
from gatecell.integrations.openai import ChatTools, ResponsesTools
from tests.harness import approve, eventually
from tests.integrations.agents.serving import approve_all, settings, started, steps, waiting


def completion(*calls):
    made = [{"id": "call_0", "function": {"name": n, "arguments": given}} for n, given in calls]
    return {"id": uuid.uuid4().hex, "choices": [{"message": {"tool_calls": made}}]}


@pytest.fixture
def say(server, run):
    def say(*calls):
        answers = ChatTools(server.agent).dispatch(completion(*calls), run_id=run)
        return [answer["content"] for answer in answers]

    return say


@pytest.mark.parametrize(
    ("kind", "shape", "schema"),
    [
        (ChatTools, ChatCompletionFunctionToolParam, lambda one: one["function"]["parameters"]),
        (ResponsesTools, FunctionToolParam, lambda one: one["parameters"]),
        (MessagesTools, ToolParam, lambda one: one["input_schema"]),
    ],
)
def test_definitions_have_the_sdk_s_shape_and_plain_schemas(server, kind, shape, schema):
    definitions = kind(server.agent).definitions
    assert len(definitions) == len(settings()["tools"])
    for definition in definitions:
        TypeAdapter(shape).validate_python(definition)
        assert schema(definition)["type"] == "object"
        assert not schema(definition).keys() & {"anyOf", "oneOf", "allOf"}
        assert "$ref" not in json.dumps(definition)


def test_what_a_strict_schema_makes_a_model_send_passes_the_gate(server, say):
    tools = {one["name"]: one for one in ResponsesTools(server.agent, strict=True).definitions}
    assert [name for name, one in tools.items() if not one["strict"]] == ["labels"]
    schema, sent = (
        tools["nested"]["parameters"],
        {"to": {"town": "Ely", "road": None}, "note": None},
    )
    assert jsonschema_rs.is_valid(schema, sent)
    assert not jsonschema_rs.is_valid(schema, {"to": {"town": "Ely"}, "note": None})
    assert '{"to":{"town":"Ely"}}' in say(("nested", json.dumps(sent)))[0]


def test_the_gate_gets_the_model_s_own_text(say):
    empty, twice, cut, unknown = say(
        ("echo", ""), ("echo", '{"n": 1, "n": 2}'), ("echo", '{"n": '), ("unknown", "{}")
    )
    assert "{}" in empty
    assert "invalid" in twice
    assert "invalid" in cut
    assert "This tool is not available." in unknown


def test_a_call_that_the_token_limit_cut_off_does_not_run(server, run):
    blocks = [{"type": "tool_use", "id": f"t{n}", "name": "echo", "input": {}} for n in (1, 2)]
    response = {"id": "m", "stop_reason": "max_tokens", "content": blocks}
    [answer] = MessagesTools(server.agent).dispatch(response, run_id=run)
    assert [result["is_error"] for result in answer["content"]] == [False, True]


def test_like_calls_of_one_reply_run_in_order_though_they_share_an_id(say):
    count = ("run_shell", json.dumps({"command": "echo >>marks; echo marks=$(wc -l <marks)"}))
    first, second = say(count, count)
    assert "marks=1" in first
    assert "marks=2" in second


def test_dispatch_shows_all_calls_to_the_reviewer_and_waits_for_each(server, run, say):
    with ThreadPoolExecutor(1) as thread:
        answers = thread.submit(say, ("ask", '{"n": 1}'), ("ask", '{"n": 2}'))
        eventually(lambda: len(waiting(server, run)) == 2)
        approve(server.admin, waiting(server, run)[1], arguments={"n": 5})
        approve_all(server, run)
        first, second = answers.result()
    assert '{"n":1}' in first
    assert '{"n":5}' in second


def test_without_waiting_the_error_names_the_calls(server, run):
    with pytest.raises(NeedsApproval) as raised:
        ChatTools(server.agent).dispatch(completion(("ask", "")), run_id=run, wait=False)
    assert pickle.loads(pickle.dumps(raised.value)).call_ids == waiting(server, run)


def test_a_short_rate_limit_is_waited_out_and_the_model_is_told_of_a_long_one(server, run, say):
    *_, refused = say(("paced", ""), ("paced", ""), ("hourly", ""), ("hourly", ""))
    assert "did not run" in refused
    assert "rate limit" in refused
    assert started(server, run) == 3


def test_a_server_that_is_down_is_waited_for(server, run):
    tools = ChatTools(server.agent)
    server.stop()
    with ThreadPoolExecutor(1) as thread:
        answers = thread.submit(tools.dispatch, completion(("echo", '{"n": 1}')), run_id=run)
        server.start()
        assert '{"n":1}' in answers.result()[0]["content"]
    assert steps(server, run) == 1


def test_the_model_is_never_told_that_a_finished_call_did_not_run(server, run):
    limited = settings()
    limited["callers"]["limited"] = {"tools": ["echo"], "rate": "1/h"}
    server.reload(limited)
    tools, response = ChatTools(server.client("limited")), completion(("echo", ""))
    assert tools.dispatch(response, run_id=run) == tools.dispatch(response, run_id=run)
    assert "did not run" in tools.dispatch(completion(("echo", "")), run_id=run)[0]["content"]


def test_a_key_finds_a_call_only_for_its_own_caller_and_run(server, run):
    named = {"run_id": run, "idempotency_key": "k"}
    sent = server.agent.execute("ask", **named)
    for client, other in (
        (server.client("stranger"), {}),
        (server.agent, {"run_id": ""}),
        (server.agent, {"idempotency_key": ""}),
    ):
        for ask in (client.get_call, client.cancel):
            with pytest.raises(NotFound):
                ask(**named | other)
    assert server.agent.get_call(**named) == sent
    assert server.agent.cancel(**named).outcome == "cancelled"
