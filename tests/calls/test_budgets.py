"""Scope, rates and budgets as a framework meets them."""

import json
import signal

import pytest

from gatecell.errors import BadRequest, Conflict, NotFound, RateLimited
from tests.harness import ASK, ECHO, NAP, Server, at_once, begin, config, eventually, finish

TOOLS = {
    "echo": ECHO,
    "ask": ASK,
    "nap": NAP,
    "poll": ECHO | {"polling": True},
    "paid": ECHO | {"price": 0.1},
    "fail": ECHO | {"command": ["false"]},
    "ticket": ECHO | {"scope": {"n": "ticket_ids"}},
    "scarce": ECHO | {"rate": "1/h"},
}
CALLERS = {
    "steps": {"budget": {"steps": 2}, "ceiling": {"steps": 3}},
    "time": {"budget": {"time": "1s"}},
    "cost": {"budget": {"cost": 0.3}},
    "retries": {"budget": {"retries": 2}},
    "refusals": {"budget": {"refusals": 3}},
    "hourly": {"hourly": {"steps": 2}},
    "hasty": {"rate": "3/h"},
    "shared": {"subject_rate": "2/h"},
    "rogue": {},
}


@pytest.fixture(scope="module")
def server():
    callers = {name: {"tools": [*TOOLS, "run_shell"], **caps} for name, caps in CALLERS.items()}
    with Server(config(TOOLS, callers=callers)) as running:
        yield running


@pytest.fixture
def run(request):
    return request.node.name


def outcomes(client, tool, numbers, run):
    """Of calls that are made side by side."""
    return sorted(at_once(lambda n: client.execute(tool, {"n": n}, run_id=run).outcome, numbers))


def alerts(server, run):
    return [record["budget"] for record in server.audit(kind="alert", run=run)]


def assert_stopped_by(budget, server, client, run):
    for n in range(2):
        result = client.execute("echo", {"n": n}, run_id=run)
        assert (result.outcome, result.guardrail) == ("over_budget", "budget")
        assert budget in result.message
    assert alerts(server, run) == [budget]
    assert [each.exhausted for each in server.admin.list_runs() if each.run_id == run] == [budget]


def test_a_scope_holds_its_own_run_only_and_cannot_be_widened(server, run):
    agent = server.agent
    agent.open_run(run, subject="user-7", scope={"ticket_ids": [41]})
    for wider in ({"scope": {"ticket_ids": [41, 42]}}, {"subject": "user-8"}):
        with pytest.raises(Conflict):
            agent.open_run(run, **wider)
    allowed = agent.execute("ticket", {"n": "41"}, run_id=run)
    assert allowed.stdout == '{"n":41}'
    assert {record["subject"] for record in server.audit(call=allowed.call_id)} == {"user-7"}
    refused = [
        agent.execute("ticket", {"n": 42}, run_id=run),
        agent.execute("ticket", {"n": 41}, run_id="another"),
        agent.execute("ticket", {"n": 41}),
        server.client("rogue").execute("ticket", {"n": 41}, run_id=run),
    ]
    assert {(result.outcome, result.guardrail) for result in refused} == {("blocked", "scope")}
    again = agent.open_run(run)
    assert (again.spent.steps, json.loads(again.scope)) == (1, {"ticket_ids": [41]})


@pytest.mark.parametrize("scope", [{"ids": 41}, {"ids": [[41]]}, {"ids": [True]}, "[41]"])
def test_a_malformed_scope_is_refused_with_its_form(server, scope):
    with pytest.raises(BadRequest, match="object of lists"):
        server.agent.open_run("malformed", scope=scope)


def test_a_callers_rate_counts_refusals_and_says_when_to_retry(server):
    hasty = server.client("hasty")
    assert outcomes(hasty, "unknown", range(3), None) == ["blocked"] * 3
    for _ in range(4):
        with pytest.raises(RateLimited, match="caller") as raised:
            hasty.execute("echo")
    assert 3000 < raised.value.retry_after <= 3600
    eventually(lambda: sum(r["calls"] for r in server.audit(kind="throttle", caller="hasty")) == 4)
    assert server.agent.execute("unknown").outcome == "blocked"


def test_a_tools_rate_covers_all_callers_and_a_throttled_call_costs_nothing(server, run):
    assert server.agent.execute("scarce", {"n": "x"}).outcome == "invalid"
    assert server.client("rogue").execute("scarce").ok
    with pytest.raises(RateLimited, match="tool"):
        server.agent.execute("scarce", run_id=run)
    spent = server.agent.open_run(run).spent
    assert (spent.steps, spent.refusals) == (0, 0)


def test_an_end_users_rate_covers_all_their_runs_and_nobody_elses(server):
    client = server.client("shared")
    for run, subject in (("a1", "user-a"), ("a2", "user-a"), ("b", "user-b")):
        client.open_run(run, subject=subject)
        client.execute("unknown", run_id=run)
    with pytest.raises(RateLimited, match="user"):
        client.execute("echo", run_id="a1")
    assert client.execute("echo", run_id="b").ok


def test_steps_hold_under_parallel_calls_and_a_person_can_extend_them(server, run):
    client = server.client("steps")
    assert outcomes(client, "echo", range(10), run) == ["ok"] * 2 + ["over_budget"] * 8
    assert_stopped_by("steps", server, client, run)
    assert server.admin.extend_run("steps", run, steps=2).left.steps == 2
    assert client.execute("echo", run_id=run).budget_left.steps == 1
    assert server.audit(run=run, outcome="extended")[0]["by"] == "root"


def test_a_framework_can_renew_only_up_to_the_ceiling(server, run):
    client = server.client("steps")
    assert outcomes(client, "echo", range(3), run).count("ok") == 2
    assert client.renew_run(run).left.steps == 1
    assert outcomes(client, "echo", range(3, 6), run).count("ok") == 1
    at_the_ceiling = client.renew_run(run)
    assert (at_the_ceiling.left.steps, at_the_ceiling.exhausted) == (0, "steps")
    assert client.execute("echo", run_id=run).outcome == "over_budget"
    assert server.admin.extend_run("steps", run).left.steps == 2


def test_parallel_calls_share_what_is_left_of_the_time(server, run):
    client = server.client("time")
    results = at_once(lambda _: client.execute("nap", run_id=run), range(4))
    [cut] = [result for result in results if result.outcome != "over_budget"]
    assert (cut.limit, cut.budget_left.time) == ("time", pytest.approx(0, abs=0.01))
    assert "time budget" in cut.message
    assert_stopped_by("time", server, client, run)


def test_a_deadline_ends_the_running_call_and_the_run_until_it_is_renewed(server, run):
    server.agent.open_run(run, deadline=2)
    result = server.agent.execute("nap", run_id=run)
    assert "deadline" in result.message
    assert_stopped_by("deadline", server, server.agent, run)
    server.agent.renew_run(run, deadline=600)
    assert server.agent.execute("echo", run_id=run).ok


def test_prices_hold_under_parallel_calls(server, run):
    client = server.client("cost")
    assert outcomes(client, "paid", range(8), run) == ["ok"] * 3 + ["over_budget"] * 5
    assert_stopped_by("cost", server, client, run)


def test_model_spend_past_the_budget_stops_the_run_at_once(server, run):
    client = server.client("cost")
    assert client.report_cost(run, 0.2).left.cost == pytest.approx(0.1)
    assert client.report_cost(run, 0.2).exhausted == "cost"
    assert alerts(server, run) == ["cost"]
    assert_stopped_by("cost", server, client, run)


@pytest.mark.parametrize("cost", [-1, float("nan"), float("inf")])
def test_spend_cannot_be_taken_back(server, cost):
    with pytest.raises(BadRequest, match="cost"):
        server.agent.report_cost("refund", cost)


def test_a_tool_that_keeps_failing_stops_the_run_but_failing_code_does_not(server, run):
    client = server.client("retries")
    for code in (1, 2, 3):
        assert (
            client.execute("run_shell", {"command": f"exit {code}"}, run_id=run).exit_code == code
        )
    results = [client.execute("fail", {"n": n}, run_id=run).outcome for n in range(3)]
    assert results == ["failed", "failed", "over_budget"]
    assert_stopped_by("retries", server, client, run)


def test_a_cancelled_call_does_not_wipe_out_earlier_failures(server, run):
    client = server.client("retries")

    def time_out():
        return client.execute("nap", run_id=run, limits={"timeout": 0.1}).outcome

    assert time_out() == "limit_exceeded"
    events, call = begin(client, "nap", run_id=run)
    client.cancel(call)
    finish(events)
    assert [time_out(), time_out()] == ["limit_exceeded", "over_budget"]


def test_refusals_and_denials_stop_the_run(server, run):
    client = server.client("refusals")
    assert client.execute("unknown", run_id=run).budget_left.refusals == 2
    assert client.execute("echo", "{", run_id=run).budget_left.refusals == 1
    server.admin.deny(client.execute("ask", run_id=run).call_id)
    assert_stopped_by("refusals", server, client, run)


def test_the_third_identical_call_is_refused_and_the_run_goes_on(server, run):
    def call(n):
        return server.agent.execute("echo", n, run_id=run)

    first, second, third = call('{"n": 1}'), call('{"n":"1"}'), call('{ "n": 1.0 }')
    assert [first.outcome, second.outcome, third.outcome] == ["ok", "ok", "over_budget"]
    assert "repeats" in third.message
    assert [call({"n": 2}).outcome, call({"n": 1}).outcome] == ["ok", "ok"]


@pytest.mark.parametrize(
    "call", [("poll", {}), ("run_shell", {"command": "date +%N"})], ids=["polling", "changing"]
)
def test_polling_or_a_changing_result_is_no_repeat(server, run, call):
    assert [server.agent.execute(*call, run_id=run).outcome for _ in range(3)] == ["ok"] * 3


def test_stopping_a_run_ends_its_calls_and_spares_the_others(server, run):
    events, _ = begin(server.agent, "nap", run_id=run, idempotency_key="k")
    others, other = begin(server.agent, "nap", run_id="spared")
    question = server.agent.execute("ask", run_id=run).call_id
    assert server.admin.stop("agent", run, reason="It loops.") == 2
    assert finish(events).outcome == server.agent.get_call(question).outcome == "cancelled"
    server.agent.renew_run(run)
    refused = server.agent.execute("echo", run_id=run)
    assert (refused.outcome, refused.message[-9:]) == ("blocked", "It loops.")
    assert server.agent.get_call(other) is None
    others.close()
    server.admin.resume("agent", run)
    assert server.agent.execute("echo", run_id=run).ok


@pytest.mark.parametrize("target", [("agnet",), ("agent", "no-such-run")])
def test_stopping_a_misspelt_name_is_an_error(server, target):
    with pytest.raises(NotFound):
        server.admin.stop(*target)


def test_budgets_and_stops_outlast_a_crash(server, run):
    hourly, rogue = server.client("hourly"), server.client("rogue")
    assert [hourly.execute("echo", run_id=each).ok for each in ("early", None)] == [True, True]
    assert outcomes(server.client("steps"), "echo", range(2), run) == ["ok", "ok"]
    events, _ = begin(rogue, "nap")
    assert server.admin.stop("rogue") == 1
    assert finish(events).outcome == "cancelled"

    server.restart(signal.SIGKILL)
    assert_stopped_by("steps", server, server.client("steps"), run)
    hourly, rogue = server.client("hourly"), server.client("rogue")
    for each in ("fresh", None):
        assert "hourly steps" in hourly.execute("echo", run_id=each).message
        assert rogue.execute("echo", run_id=each).outcome == "blocked"
    assert len(server.audit(kind="alert", caller="hourly")) == 1
    server.admin.resume("rogue")
    assert rogue.execute("echo").ok
