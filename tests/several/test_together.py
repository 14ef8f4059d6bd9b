"""What must hold between servers while all of them are well."""

from collections import Counter
from itertools import cycle, islice

import httpx
import pytest

from gatecell import Client, Output
from gatecell.errors import Conflict, RateLimited, Unauthenticated
from gatecell.verifier import Rejected, Verifier
from tests.harness import approve, at_once, begin, eventually, finish, gatecell


def in_turn(each, count):
    return list(islice(cycle(each), count))


def hits(mock, number):
    return [seen.target for seen in mock.seen].count(f"/{number}")


def test_a_call_is_asked_on_one_approved_on_a_second_and_collected_from_a_third(fleet, mock):
    asked = fleet[0].agent.execute("wire", {"n": 1})
    assert asked.outcome == "needs_approval"
    approve(fleet[1].admin, asked.call_id)
    assert fleet[2].agent.wait(asked.call_id, timeout=60).stdout == "ok"
    assert hits(mock, 1) == 1


def test_live_output_follows_an_approval_that_was_given_elsewhere(fleet):
    def review(_):
        (waiting,) = eventually(fleet[1].admin.list_approvals)
        approve(fleet[1].admin, waiting.call_id)

    def follow(_):
        return list(fleet[0].agent.stream("ask", {"n": 2}, approval_wait=60))

    _, events = at_once(lambda work: work(None), (review, follow))
    assert b"".join(e.data for e in events if isinstance(e, Output)) == b'{"n":2}'


def test_of_three_reviewers_at_once_one_decides(fleet, mock):
    call = fleet[0].agent.execute("wire", {"n": 3}).call_id
    shown = fleet[0].admin.get_approval(call)

    def decide(server):
        try:
            return server.admin.approve(shown)
        except Conflict:
            return "late"

    assert at_once(decide, fleet).count("late") == 2
    assert fleet[1].agent.wait(call, timeout=60).outcome == "ok"
    assert hits(mock, 3) == 1


def test_one_key_sent_to_every_server_at_once_runs_once(fleet, mock):
    results = at_once(
        lambda server: server.agent.execute("pay", {"n": 4}, idempotency_key="k"), in_turn(fleet, 9)
    )
    assert {(result.call_id, result.stdout) for result in results} == {(results[0].call_id, "ok")}
    assert hits(mock, 4) == 1


@pytest.mark.parametrize(
    ("callers", "tool", "allowed"), [(["hasty"], "echo", 7), (["agent", "other"], "scarce", 4)]
)
def test_a_rate_is_exact_across_servers(fleet, callers, tool, allowed):
    clients = [server.client(name) for name in callers for server in fleet]

    def call(client):
        try:
            return client.execute(tool).outcome
        except RateLimited as error:
            assert 0 < error.retry_after <= 60  # noqa: PT017
            return "limited"

    assert Counter(at_once(call, in_turn(clients, 18))) == {"ok": allowed, "limited": 18 - allowed}


def test_writers_of_one_run_take_turns_across_servers(fleet):
    code = "n = int(open('n').read()); open('n', 'w').write(str(n + {}))"
    fleet[0].agent.execute("run_shell", {"command": "echo 0 > n"}, run_id="counter")
    results = at_once(
        lambda job: job[1].agent.execute(
            "run_python", {"code": code.format(job[0])}, run_id="counter"
        ),
        enumerate(in_turn(fleet, 6), 1),
    )
    assert {result.outcome for result in results} == {"ok"}
    assert (
        fleet[2].agent.execute("run_shell", {"command": "cat n"}, run_id="counter").stdout == "21"
    )


def test_a_call_is_cancelled_and_a_run_stopped_through_another_server(fleet):
    events, call = begin(fleet[0].agent, "nap")
    assert fleet[1].agent.cancel(call).outcome == "cancelled"
    assert finish(events).stdout == "begun\n"
    events, call = begin(fleet[0].agent, "nap", run_id="unruly")
    assert fleet[2].admin.stop("agent", "unruly", reason="enough") == 1
    assert "enough" in finish(events).message


def test_a_token_is_active_everywhere_while_its_tool_runs_and_nowhere_after(fleet, mock):
    tokens, answers = [], []

    def ask_everyone(token):
        urls = (f"http://{server.http}/v1/introspect" for server in fleet)
        return [
            httpx.post(u, data={"token": token}, trust_env=False).json()["active"] for u in urls
        ]

    def serve(visit):
        tokens.append(visit.headers["Authorization"].split()[1])
        answers.extend(ask_everyone(tokens[-1]))
        visit.answer(b"seen")

    mock.routes["/5"] = serve
    assert fleet[0].agent.execute("present", {"n": 5}).stdout == "seen"
    assert (answers, ask_everyone(tokens[0])) == ([True] * 3, [False] * 3)
    with Verifier(f"http://{fleet[1].http}", "mock") as verifier, pytest.raises(Rejected):
        verifier.verify(tokens[0])


def test_a_key_made_and_revoked_by_command_counts_on_every_server(fleet):
    places = ("--state", fleet[0].state, "--config", fleet[0].config)
    key = gatecell("keys", "create", "visitor", "--role", "admin", *places).stdout.strip()
    with Client(fleet[2].address, api_key=key) as client:
        client.list_runs()
        assert "PostgreSQL" in gatecell("keys", "revoke", "visitor", *places[:2]).stderr
        assert gatecell("keys", "revoke", "visitor", *places).returncode == 0
        with pytest.raises(Unauthenticated, match="revoked"):
            client.list_runs()


def test_one_server_announces_a_waiting_call(fleet, mock):
    def announced(call):
        return [seen for seen in mock.seen if call.encode() in seen.body]

    calls = [server.agent.execute("ask").call_id for server in fleet]
    eventually(lambda: all(map(announced, calls)))
    for call in calls:
        fleet[0].admin.deny(call)
    assert [len(announced(call)) for call in calls] == [1, 1, 1]


def test_text_that_postgresql_cannot_hold_fails_nothing(fleet):
    refused = fleet[0].agent.execute("no\0such", '{"a": "\0"}')
    assert refused.outcome == "blocked"
    assert fleet[1].agent.get_call(refused.call_id).tool == "no\0such"
