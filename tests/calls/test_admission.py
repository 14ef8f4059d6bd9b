"""What is stored when a call arrives: idempotency keys, and the audit record before the tool."""

import hashlib
import json

import docker.errors
import pytest

from gatecell.cells import engine
from gatecell.errors import BadRequest, GatecellError, Unavailable
from tests.harness import (
    ASK,
    ECHO,
    NAP,
    Server,
    approve,
    at_once,
    begin,
    config,
    eventually,
    finish,
)

SECRET = "canary4821"
LOGIN = {
    "tier": "write",
    "command": ["wc", "-c"],
    "parameters": {
        "type": "object",
        "properties": {"user": {"type": "string"}, "password": {"type": "string", "maxLength": 20}},
        "required": ["password"],
    },
    "sensitive": ["password"],
    "egress": [{"allow": "GET https://login.example.com/check/{password}"}],
    "rules": [{"when": "args.password.endsWith('x')", "then": "refuse"}],
}
TOOLS = {
    "echo": ECHO | {"price": 1},
    "ask": ASK,
    "nap": NAP,
    "slow": ECHO | {"command": ["sh", "-c", "echo begun; sleep 1; echo done"]},
    "login": LOGIN,
    "reset": LOGIN | {"tier": "consequential"},
    "scoped": LOGIN | {"scope": {"password": "passwords"}},
}


@pytest.fixture(scope="module")
def server():
    with Server(config(TOOLS, callers={"other": {"tools": ["echo"]}})) as running:
        yield running


def test_resends_at_once_and_later_are_one_call_charged_once(server):
    def send(arguments):
        return server.agent.execute("echo", arguments, run_id="once", idempotency_key="k")

    first, *others = at_once(send, ['{"n": 1}'] * 8)
    assert first.ok
    assert [*others, send('{ "n":1 }')] == [first] * 8
    spent = server.agent.open_run("once").spent
    assert (spent.steps, spent.cost) == (1, 1)
    assert [record["outcome"] for record in server.audit(run="once")] == ["allowed", "ok"]


@pytest.mark.parametrize("other", [("echo", {"n": 2}), ("slow", {"n": 1})])
def test_a_key_is_refused_for_another_call_and_keeps_its_own(server, other):
    first = server.agent.execute("echo", {"n": 1}, idempotency_key="taken")
    refused = server.agent.execute(*other, idempotency_key="taken")
    assert (refused.outcome, refused.guardrail) == ("invalid", "idempotency")
    assert server.agent.execute("echo", {"n": 1}, idempotency_key="taken") == first


def test_a_key_belongs_to_one_caller_and_run(server):
    senders = [(server.agent, "a"), (server.agent, "b"), (server.client("other"), "a")]
    results = [who.execute("echo", run_id=run, idempotency_key="same") for who, run in senders]
    assert len({result.cell_id for result in results if result.ok}) == 3


def test_a_keyed_call_survives_a_dropped_connection(server):
    events, call = begin(server.agent, "slow", idempotency_key="dropped")
    events.close()
    result = server.agent.execute("slow", idempotency_key="dropped")
    assert (result.call_id, result.outcome, result.stdout) == (call, "ok", "begun\ndone\n")


def test_a_resent_question_is_asked_once(server):
    first, again = (server.agent.execute("ask", idempotency_key="question") for _ in range(2))
    assert [shown.call_id for shown in server.admin.list_approvals()] == [again.call_id]
    approve(server.admin, first.call_id)
    assert server.agent.execute("ask", idempotency_key="question").ok


@pytest.mark.parametrize("name", ["run_id", "idempotency_key"])
@pytest.mark.parametrize("label", ["x" * 257, "a\nb"], ids=["long", "two lines"])
def test_an_unusable_label_is_refused_by_name(server, name, label):
    with pytest.raises(BadRequest, match=name):
        server.agent.execute("echo", **{name: label})


def test_an_unknown_and_a_forbidden_tool_look_alike(server):
    other = server.client("other")
    assert [tool.name for tool in other.list_tools()] == ["echo"]
    results = [other.execute("nap", "{"), other.execute("unknown")]
    assert {(r.outcome, r.message) for r in results} == {("blocked", "This tool is not available.")}


def test_the_decision_is_stored_while_the_tool_runs_and_names_its_config(server):
    events, call = begin(server.agent, "nap")
    [decision] = server.audit(call=call)
    events.close()
    assert decision["outcome"] == "allowed"
    assert decision["config"] == server.audit(kind="config")[-1]["config"]


def test_no_tool_starts_while_the_decision_cannot_be_stored(server):
    seen = []
    with server.writing(), pytest.raises(Unavailable) as raised:
        seen.extend(server.agent.stream("nap", run_id="locked"))
    assert raised.value.retry_after > 0
    assert (seen, server.audit(run="locked")) == ([], [])
    assert "database is locked" in server.log
    with engine.connect() as api:
        assert not any(naps(api, cell) for cell in server.cells())
    assert server.agent.execute("echo", run_id="locked").ok


def test_an_internal_error_goes_to_the_log_and_not_to_the_caller(server):
    server.agent.open_run("damaged")
    with server.writing() as database:
        database.execute("UPDATE runs SET state = 'inner-detail' WHERE id = 'damaged'")
    with pytest.raises(GatecellError) as from_a_call:
        server.agent.execute("echo", run_id="damaged")
    with pytest.raises(GatecellError) as from_a_run:
        server.agent.renew_run("damaged")
    for raised in (from_a_call, from_a_run):
        assert "server's log" in str(raised.value)
        assert "inner-detail" not in str(raised.value)
    [logged] = server.events("call failed")
    assert "inner-detail" in logged["exception"]
    assert logged["call"] in str(from_a_call.value)


def test_a_cell_that_dies_ends_only_its_own_call(server):
    events, call = begin(server.agent, "nap")
    with engine.connect() as api:
        [busy] = eventually(lambda: [cell for cell in server.cells() if naps(api, cell)])
        api.kill(busy)
    result = finish(events)
    assert (result.outcome, result.stdout) == ("error", "begun\n")
    assert [entry["call"] for entry in server.events("cell broke")] == [call]
    assert server.agent.execute("echo").ok


def naps(api, cell):
    try:
        return "sleep 300" in str(api.top(cell)["Processes"])
    except docker.errors.APIError:  # It has not started yet, or is being removed.
        return False


def assert_unrecorded(server, secret):
    assert [record for record in server.audit() if secret in json.dumps(record)] == []
    assert secret not in server.log


def test_a_sensitive_argument_reaches_the_tool_and_the_reviewer_only(server):
    arguments = {"password": SECRET, "user": "u1"}
    result = server.agent.execute("login", arguments, run_id="secret")
    assert int(result.stdout) == len(json.dumps(arguments, separators=",:"))
    assert json.loads(server.audit(call=result.call_id)[0]["arguments"])["user"] == "u1"

    call = server.agent.execute("reset", arguments, run_id="secret").call_id
    shown = server.admin.get_approval(call)
    assert json.loads(shown.arguments) == arguments
    assert SECRET not in shown.preview + shown.recent_calls[0].preview
    server.admin.approve(shown, arguments={"password": f"{SECRET}2"})
    assert SECRET not in server.agent.wait(call, timeout=60).modified_arguments
    assert_unrecorded(server, SECRET)


@pytest.mark.parametrize(
    ("tool", "text"),
    [
        ("login", '{"password": "SECRET and far too long"}'),
        ("login", '{"password": "SECRETx"}'),
        ("login", '{"password": {"SECRET": 1}}'),
        ("login", '{"pasword": "SECRET"}'),
        ("login", '{"password": "SECRET'),
        ("login", '"{\\"password\\": \\"SECRETx\\"}"'),
        ("logn", '{"password": "SECRET"}'),
        ("echo", '{"password": "SECRET"}'),
        ("scoped", '{"password": "SECRET"}'),
    ],
)
def test_a_sensitive_argument_is_masked_in_any_refusal(server, tool, text):
    secret = hashlib.sha256((tool + text).encode()).hexdigest()[:12]
    result = server.agent.execute(tool, text.replace("SECRET", secret))
    assert result.outcome in ("blocked", "invalid")
    assert_unrecorded(server, secret)


def test_a_scope_does_not_give_away_a_sensitive_argument(server):
    server.agent.open_run("held", scope={"passwords": ["canary-in-scope"]})
    assert server.agent.execute("scoped", {"password": "other"}, run_id="held").guardrail == "scope"
    assert_unrecorded(server, "canary-in-scope")


def test_refused_arguments_are_stored_cut_short_with_a_digest(server):
    text = json.dumps({"n": "x" * 100_000})
    result = server.agent.execute("echo", text)
    [record] = server.audit(call=result.call_id)
    assert record["arguments"].startswith('{"n": "xxx')
    assert len(record["payload"]) < 4000
    assert record["arguments_digest"] == hashlib.sha256(text.encode()).hexdigest()
