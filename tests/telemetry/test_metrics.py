"""What /metrics and `gatecell status` say of real calls."""

import json
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from gatecell import Client
from gatecell.errors import Forbidden, RateLimited, Unauthenticated
from tests.harness import ASK, ECHO, NAP, Server, approve, begin, config, eventually, gatecell
from tests.telemetry.scrape import Scrape, get

SETTINGS = config(
    {"echo": ECHO, "ask": ASK, "nap": NAP},
    callers={"hasty": {"rate": "1/h"}},
    server={"http": "127.0.0.1:0"},
    capacity={"cells": 1},
)


@pytest.fixture(scope="module")
def server():
    with Server(SETTINGS) as running:
        yield running


def test_each_way_to_end_is_counted_and_logged_once(server):
    agent, admin, before = server.agent, server.admin, Scrape(server)
    results = [
        agent.execute("echo", idempotency_key="once"),
        agent.execute("run_shell", {"command": "exit 3"}),
        agent.execute("nap", limits={"timeout": 0.1}),
        agent.execute("made_up"),
        agent.execute("echo", {"n": "text"}),
    ]
    agent.execute("echo", idempotency_key="once")
    approved, denied, cancelled = (agent.execute("ask", {"n": n}).call_id for n in range(3))
    approve(admin, approved)
    admin.deny(denied)
    agent.cancel(cancelled)
    agent.cancel(cancelled)
    results += [agent.wait(call) for call in (approved, denied, cancelled)]

    after = Scrape(server)
    assert Counter(after.outcomes()) - Counter(before.outcomes()) == {
        "ok": 2,
        **dict.fromkeys(("failed", "limit_exceeded", "blocked", "invalid"), 1),
        **dict.fromkeys(("denied", "cancelled"), 1),
    }

    def rise(name, **labels):
        return after(name, **labels) - before(name, **labels)

    assert (
        rise("tool_calls_total", caller="agent", tool="ask") == rise("approvals_asked_total") == 3
    )
    assert rise("limit_hits_total", tool="nap", limit="time") == 1
    assert (rise("refusals_total"), rise("refusals_total", guardrail="allowlist")) == (2, 1)
    assert rise("call_seconds_count") == rise("phase_seconds_count", phase="run") == 4
    assert rise("phase_seconds_count", phase="approval") == 3
    assert rise("call_seconds_sum", tool="nap") >= 0.1
    logged = Counter((line["call"], line["outcome"]) for line in server.events("call ended"))
    assert [logged[result.call_id, result.outcome] for result in results] == [1] * len(results)


def test_nothing_that_a_model_wrote_becomes_a_label_or_is_logged(server):
    server.agent.execute("canary_tool")
    server.agent.execute("echo", {"canary_name": 1})
    server.client("canary_caller").execute("echo")
    assert server.agent.execute("run_shell", {"command": "echo canary"}).stdout == "canary\n"
    scrape = Scrape(server)
    assert scrape("tool_calls_total", tool="(unknown)") >= 1
    assert scrape("tool_calls_total", caller="(unknown)") == 1
    assert "canary" not in scrape.text + server.log


def test_calls_that_are_not_taken_on_are_counted_apart(server):
    hasty = server.client("hasty")
    hasty.execute("echo")
    before = Scrape(server)
    for _ in range(3):
        with pytest.raises(RateLimited):
            hasty.execute("echo")
    with Client(server.address, api_key="wrong") as stranger, pytest.raises(Unauthenticated):
        stranger.execute("echo")
    after = Scrape(server)
    assert after("calls_turned_away_total", reason="rate_limited") == 3
    assert after("rpc_errors_total", code="UNAUTHENTICATED") == 1
    assert after.outcomes() == before.outcomes()
    eventually(lambda: sum(line["calls"] for line in server.events("calls turned away")) == 3)


def test_the_queue_and_the_approvals_show_while_calls_wait(server):
    asked = server.agent.execute("ask").call_id
    _stream, napping = begin(server.agent, "nap")
    with ThreadPoolExecutor(1) as thread:
        queued = thread.submit(server.agent.execute, "echo")
        try:
            eventually(lambda: Scrape(server)("queue_oldest_seconds") > 0.1)
            scrape, shown = Scrape(server), gatecell("status", env=server.env_for(server.admin))
        finally:
            server.agent.cancel(napping)
            server.agent.cancel(asked)
    assert queued.result().ok
    assert scrape("calls_queued", profile="python") == scrape("cells_busy") == 1
    assert scrape("approvals_waiting") == 1
    assert scrape("approvals_oldest_seconds") > scrape("queue_oldest_seconds")
    assert shown.returncode == 0, shown.stderr
    assert shown.stdout.count("1 waiting, the oldest for") == 2
    idle = Scrape(server)
    assert idle("queue_oldest_seconds") == idle("approvals_oldest_seconds") == 0


def test_status_as_json_agrees_with_the_audit_log_and_the_metrics(server):
    status = json.loads(gatecell("status", "--json", env=server.env_for(server.admin)).stdout)
    assert status["ready"]
    assert status["config"] == server.audit(kind="config")[-1]["config"]
    assert status["console"] == f"http://{server.http}"
    assert {k: n for k, n in status["outcomes"].items() if n} == Scrape(server).outcomes()


def test_status_is_for_admins(server):
    for client in (server.agent, server.client("ann", "approver")):
        with pytest.raises(Forbidden):
            client.status()


def test_status_exits_with_1_if_no_server_answers(tmp_path):
    done = gatecell("status", "--address", f"unix:{tmp_path}/none", env={"GATECELL_API_KEY": "k"})
    assert (done.returncode, "No gatecell server answers" in done.stderr) == (1, True)


def test_with_no_token_only_this_machine_reads_the_metrics(server):
    assert get(server, "/metrics", host="rebound.example.com:7412").status_code == 403
    assert get(server, "/metrics", x_forwarded_for="192.0.2.1").status_code == 403
    assert get(server, "/readyz", host="pod.example.com:7412").text == "ok\n"


def test_a_token_once_set_is_needed_and_can_be_rotated(server, tmp_path):
    file, first, second = tmp_path / "token", "a" * 16, "b" * 16

    def code(token):
        return get(server, "/metrics", authorization=f"Bearer {token}").status_code

    file.write_text(first)
    server.reload(SETTINGS | {"telemetry": {"metrics_token": {"file": str(file)}}})
    try:
        assert get(server, "/metrics").status_code == 401
        assert (code(first), code(second), code(server.admin.api_key)) == (200, 401, 401)
        file.write_text(second)
        assert (code(first), code(second)) == (401, 200)
        file.unlink()
        assert code(second) == 503
    finally:
        server.reload(SETTINGS)


def test_a_refused_reload_shows_until_one_succeeds(server):
    server.reload(SETTINGS | {"telemetry": {"log_level": "loud"}})
    assert Scrape(server)("config_reload_ok") == 0
    server.reload(SETTINGS | {"telemetry": {"log_level": "warning"}})
    quiet = server.agent.execute("made_up").call_id
    assert Scrape(server)("config_reload_ok") == 1
    assert quiet not in server.log
    server.reload(SETTINGS)


def test_a_lapse_and_a_crash_are_each_counted_once(server):
    _stream, napping = begin(server.agent, "nap")
    server.config.write_text(json.dumps(SETTINGS | {"approvals": {"timeout": 0.1}}))
    server.restart(signal.SIGKILL)
    assert server.agent.wait(server.agent.execute("ask").call_id).outcome == "denied"
    assert Scrape(server).outcomes() == {"interrupted": 1, "denied": 1}
    [line] = [line for line in server.events("call ended") if line["call"] == napping]
    assert line["outcome"] == "interrupted"
