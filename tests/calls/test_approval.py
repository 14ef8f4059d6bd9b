"""Calls that wait for a person."""

import json
import signal
import socket
import time
from contextlib import closing

import pytest

from gatecell.errors import BadRequest, Conflict, Forbidden, NotFound, Overloaded, TimedOut
from tests.cells.harness import derived_image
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
    gatecell,
)

PAY = ASK | {
    "parameters": ASK["parameters"] | {"required": ["n"]},
    "rules": [{"when": "args.n > 1000", "then": "refuse", "message": "Too much."}],
    "egress": [{"allow": "POST https://bank.example.com/pay/{n}"}],
}
TOOLS = {
    "echo": ECHO,
    "nap": NAP,
    "pay": PAY,
    "untiered": {"command": ["true"]},
    "slow": {"command": ["sh", "-c", "echo begun; sleep 1; echo done"]},
    "endless": NAP | {"tier": "consequential"},
    "refund": PAY
    | {"tier": "write", "rules": [{"when": "args.n > 100", "then": "ask", "message": "Large."}]},
}


def settings(tools=None, **sections):
    people = {
        "callers": {"other": {"tools": ["pay"]}},
        "approvers": {"anyone": {}, "cashier": {"callers": ["agent"], "tools": ["refund"]}},
    }
    return config(TOOLS | (tools or {}), **people | sections)


@pytest.fixture(scope="module")
def shared():
    with Server(settings()) as running:
        running.reviewer = running.client("anyone", "approver")
        yield running


@pytest.fixture
def server(shared):
    original = shared.config.read_text()
    yield shared
    if shared.config.read_text() != original:
        shared.reload(settings())
    for left in shared.admin.list_approvals():
        shared.admin.deny(left.call_id)


def ask(server, tool="pay", **options):
    result = server.agent.execute(tool, {"n": 500} if tool in ("pay", "refund") else {}, **options)
    assert (result.outcome, result.cell_id) == ("needs_approval", None), result
    return result.call_id


def test_a_tool_with_no_tier_waits_and_holds_no_cell(server):
    warm = eventually(lambda: len(cells := server.cells()) == 1 and cells)
    call = ask(server, "untiered")
    assert server.agent.get_call(call).outcome == "needs_approval"
    with pytest.raises(TimedOut):
        server.agent.wait(call, timeout=0.2)
    assert server.agent.execute("echo").cell_id in warm
    assert server.history(call) == ["needs_approval"]


def test_a_reviewer_sees_the_call_and_what_led_to_it(server):
    server.agent.open_run("seen", subject="user-7")
    server.agent.execute("refund", {"n": 100}, run_id="seen")
    server.agent.execute("unknown", run_id="seen")
    call = server.agent.execute("refund", {"n": "101"}, run_id="seen").call_id
    shown = server.reviewer.get_approval(call)
    assert (shown.tool, shown.arguments, shown.reason) == ("refund", '{"n":101}', "Large.")
    assert (shown.caller, shown.run_id, shown.subject) == ("agent", "seen", "user-7")
    assert list(shown.grant) == ["POST https://bank.example.com/pay/101"]
    assert [earlier.tool for earlier in shown.recent_calls] == ["refund", "unknown"]
    assert (shown.body, shown.image[:7]) == ("command: cat", "sha256:")
    assert shown.expires - shown.asked == pytest.approx(3600)


def test_an_approval_is_used_once_and_names_its_reviewer(server):
    call = ask(server)
    shown = server.reviewer.get_approval(call)
    server.reviewer.approve(shown)
    result = server.agent.wait(call, timeout=60)
    assert (result.outcome, result.stdout, result.modified_arguments) == ("ok", '{"n":500}', None)
    with pytest.raises(Conflict):
        server.reviewer.approve(shown)
    assert server.history(call) == ["needs_approval", "approved", "allowed", "marked", "ok"]
    assert server.audit(call=call, kind="approval")[0]["reviewer"] == "anyone"

    shown.call_id = ask(server)
    with pytest.raises(Conflict, match="not as it was shown"):
        server.reviewer.approve(shown)


def test_a_denial_gives_the_model_its_reason(server):
    call = ask(server)
    server.reviewer.deny(call, "Ask the customer first.")
    result = server.agent.wait(call, timeout=60)
    assert (result.outcome, result.cell_id) == ("denied", None)
    assert "Ask the customer first." in result.message


def test_modified_arguments_pass_the_gate_and_show_in_the_result(server):
    call = ask(server)
    for refused, cause in (({"n": 1001}, "Too much"), ({"n": "all"}, "integer")):
        with pytest.raises(BadRequest, match=cause):
            approve(server.reviewer, call, arguments=refused)
    approve(server.reviewer, call, arguments={"n": "5"})
    result = server.agent.wait(call, timeout=60)
    assert result.stdout == result.modified_arguments == '{"n":5}'
    [allowed] = server.audit(call=call, outcome="allowed")
    assert allowed["grant"] == ["POST https://bank.example.com/pay/5"]


def test_silence_is_a_denial(server):
    server.reload(settings(approvals={"timeout": "300ms"}))
    result = server.agent.execute("untiered", approval_wait=60)
    assert (result.outcome, result.cell_id) == ("denied", None)
    assert server.admin.list_approvals() == []
    with pytest.raises(Conflict):
        approve(server.admin, result.call_id)


def test_a_caller_can_have_only_so_many_calls_waiting(server):
    server.reload(settings(approvals={"pending": 3}))
    results = at_once(lambda n: server.agent.execute("pay", {"n": n}), range(6))
    assert sorted(r.outcome for r in results) == ["needs_approval"] * 3 + ["over_budget"] * 3


def test_the_callers_own_key_cannot_approve(server):
    call = ask(server)
    with pytest.raises(Forbidden):
        server.agent.approve(server.admin.get_approval(call))
    assert server.history(call) == ["needs_approval"]


def test_a_limited_approver_reaches_only_its_callers_and_tools(server):
    cashier = server.client("cashier", "approver")
    server.reload(settings(callers={"other": {"tools": ["refund"]}}))
    ours, wrong_tool = ask(server, "refund"), ask(server)
    wrong_caller = server.client("other").execute("refund", {"n": 500}).call_id
    assert [shown.call_id for shown in cashier.list_approvals()] == [ours]
    for call in (wrong_tool, wrong_caller):
        with pytest.raises(NotFound):
            cashier.get_approval(call)
        with pytest.raises(NotFound):
            cashier.approve(server.admin.get_approval(call))
        with pytest.raises(NotFound):
            cashier.deny(call)
    with pytest.raises(Forbidden):
        cashier.extend_run("other", "any")
    cashier.deny(ours)


@pytest.mark.parametrize("rest", [{"anyone": {}}, {}], ids=["some left", "none left"])
def test_taking_an_approver_off_the_list_does_not_widen_its_reach(server, rest):
    cashier = server.client("cashier", "approver")
    ask(server)
    server.reload(settings(approvers=rest))
    assert cashier.list_approvals() == []


@pytest.mark.parametrize("answers", ["approve approve approve", "approve deny", "deny approve"])
def test_racing_reviewers_give_one_decision(server, answers):
    shown = server.admin.get_approval(call := ask(server))

    def answer(word):
        try:
            server.reviewer.approve(shown) if word == "approve" else server.admin.deny(call)
        except Conflict:
            return None
        return word

    [winner] = filter(None, at_once(answer, answers.split()))
    assert (
        server.agent.wait(call, timeout=60).outcome == {"approve": "ok", "deny": "denied"}[winner]
    )
    assert server.history(call).count("allowed") == (winner == "approve")
    assert len(server.audit(call=call, kind="approval")) == 1


def must_be_shown_again(server, changed):
    before = server.admin.get_approval(call := ask(server))
    assert server.reload(changed)["event"] == "config reloaded"
    for _ in range(2):
        with pytest.raises(Conflict, match="Look at it again"):
            server.admin.approve(before)
    assert "allowed" not in server.history(call)
    after = server.admin.get_approval(call)
    server.admin.approve(after)
    assert server.agent.wait(call, timeout=60).ok
    return before, after


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("body", {"command": ["cat", "-n"]}),
        ("grant", {"egress": [{"allow": "POST https://other.example.com/pay/{n}"}]}),
    ],
)
def test_an_approval_does_not_cover_a_changed_tool(server, part, change):
    before, after = must_be_shown_again(server, settings({"pay": PAY | change}))
    assert getattr(before, part) != getattr(after, part)


def test_an_approval_does_not_cover_a_changed_image(server):
    with derived_image("ENV EDITION=2") as image:
        changed = settings(profiles={"python": {"image": image, "warm": 0}})
        try:
            before, after = must_be_shown_again(server, changed)
        finally:
            of_that_image = server.cells()
            server.reload(settings())
            eventually(lambda: not of_that_image & server.cells())
    assert before.image != after.image


def test_an_approval_outlasts_a_reload_that_leaves_the_tool_alone(server):
    shown = server.admin.get_approval(call := ask(server))
    server.reload(settings({"another": ECHO}))
    server.admin.approve(shown)
    assert server.agent.wait(call, timeout=60).ok


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        ({"rules": [{"when": "args.n > 1", "then": "refuse"}]}, "blocked"),
        ({"command": ["cat", "-n"]}, "needs_approval"),
    ],
)
def test_the_gate_runs_again_when_an_approved_call_gets_its_cell(server, change, outcome):
    server.reload(settings(capacity={"cells": 1}))
    events, blocker = begin(server.agent, "nap")
    approve(server.admin, call := ask(server))
    server.reload(settings({"pay": PAY | change}, capacity={"cells": 1}))
    server.agent.cancel(blocker)
    finish(events)
    assert eventually(lambda: server.agent.get_call(call)).outcome == outcome
    assert "allowed" not in server.history(call)


def test_a_rule_on_steps_does_not_count_the_call_that_it_decides(server):
    first_only = {"rules": [{"when": "run.steps >= 1", "then": "refuse"}]}
    server.reload(settings({"pay": PAY | first_only}))
    approve(server.admin, call := ask(server, run_id="first"))
    assert server.agent.wait(call, timeout=60).ok
    assert server.agent.execute("pay", {"n": 1}, run_id="first").outcome == "blocked"


def test_a_question_is_not_lost_because_running_calls_hold_the_time_budget(server):
    server.reload(settings(agent={"budget": {"time": "30s"}}))
    call = ask(server, run_id="held")
    events, blocker = begin(server.agent, "nap", run_id="held")
    with pytest.raises(Overloaded):
        approve(server.admin, call)
    server.agent.cancel(blocker)
    finish(events)
    approve(server.admin, call)
    assert server.agent.wait(call, timeout=60).ok


def test_execute_can_wait_and_the_tool_still_gets_its_full_time(server):
    events = server.agent.stream("slow", approval_wait=120, limits={"timeout": 3})
    call = next(events).call_id
    time.sleep(3)
    approve(server.reviewer, call)
    *pieces, result = events
    assert result.ok
    assert b"".join(piece.data for piece in pieces) == result.stdout_bytes == b"begun\ndone\n"


def test_a_wait_that_runs_out_leaves_the_call_waiting(server):
    assert ask(server, approval_wait=0.2) == server.admin.list_approvals()[0].call_id


def test_a_client_that_leaves_withdraws_its_question(server):
    with closing(server.agent.stream("untiered", approval_wait=60)) as events:
        call = next(events).call_id
    assert server.agent.wait(call, timeout=60).outcome == "cancelled"
    assert server.admin.list_approvals() == []


def test_an_approved_call_survives_a_dropped_connection(server):
    events = server.agent.stream("slow", approval_wait=60)
    approve(server.admin, call := next(events).call_id)
    events.close()
    assert server.agent.wait(call, timeout=60).stdout == "begun\ndone\n"


def test_a_cancelled_question_cannot_be_approved(server):
    shown = server.admin.get_approval(call := ask(server))
    assert server.agent.cancel(call).outcome == "cancelled"
    with pytest.raises(Conflict, match="cancelled"):
        server.admin.approve(shown)


def test_a_watcher_hears_what_waits_then_each_change(server):
    first = ask(server)
    with closing(server.reviewer.watch_approvals()) as events:
        assert next(events).waiting.call_id == first
        second = ask(server)
        assert json.loads(next(events).waiting.preview) == {"n": 500}
        server.admin.deny(second)
        assert next(events).settled == second
        server.agent.cancel(first)
        assert next(events).settled == first


def test_after_a_crash_each_approval_runs_at_most_once(server):
    server.reload(settings(capacity={"cells": 1}))
    running, queued, unanswered = ask(server, "endless"), ask(server), ask(server)
    approve(server.admin, running)
    eventually(lambda: "allowed" in server.history(running))
    approve(server.admin, queued)
    shown = server.admin.get_approval(unanswered)

    server.stop(signal.SIGKILL)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        places = ["--state", server.state, "--listen", "{}:{}".format(*taken.getsockname())]
        failed_start = gatecell("serve", "--config", server.config, *places, timeout=150)
    assert "Cannot listen" in failed_start.stderr
    assert server.history(queued) == ["needs_approval", "approved"]

    server.restart()
    server.admin.approve(shown)
    calls = (running, queued, unanswered)
    outcomes = [server.agent.wait(call, timeout=60).outcome for call in calls]
    assert outcomes == ["interrupted", "ok", "ok"]
    assert [server.history(call).count("allowed") for call in calls] == [1, 1, 1]
