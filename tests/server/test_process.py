"""A server under signals, overload and outages."""

import asyncio
import signal
from concurrent.futures import ThreadPoolExecutor

import grpc
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from gatecell.errors import Disconnected, Overloaded, Unavailable
from gatecell.units import MIB
from gatecell.v1.runtime_pb2 import ExecuteRequest
from gatecell.v1.runtime_pb2_grpc import RuntimeStub
from tests.cells.test_outages import Forwarder
from tests.harness import (
    ASK,
    ECHO,
    NAP,
    Server,
    at_once,
    begin,
    config,
    eventually,
    finish,
    gatecell,
)

SLOW = ECHO | {"command": ["sh", "-c", "echo begun; sleep 1; echo done"]}
TOOLS = {"echo": ECHO, "ask": ASK, "nap": NAP, "slow": SLOW, "paid": ECHO | {"price": 1}}
ONE_AT_A_TIME = {"cells": 1, "queue": 1}


def settings(tools=TOOLS, **sections):
    profile = {"image": "gatecell/python", "warm": 1, "limits": {"timeout": "3min"}}
    return config(tools, **{"server": {"drain": "5s"}, "profiles": {"python": profile}} | sections)


@pytest.fixture(scope="module")
def shared():
    with Server(settings()) as running:
        yield running


@pytest.fixture
def server(shared):
    original = shared.config.read_text()
    yield shared
    if shared.config.read_text() != original:
        shared.reload(settings())


@pytest.fixture
def later():
    with ThreadPoolExecutor() as threads:
        yield threads.submit


def serving(server):
    with grpc.insecure_channel(server.address) as channel:
        question = health_pb2.HealthCheckRequest(service="gatecell.v1.Runtime")
        answer = health_pb2_grpc.HealthStub(channel).Check(question)
    return answer.status == answer.SERVING


def admitted(server, run):
    return eventually(lambda: server.audit(run=run, kind="decision"))[0]["call"]


def test_sigterm_lets_calls_finish_and_keeps_questions(server, later):
    question = later(server.agent.execute, "ask", run_id="asked", approval_wait=120)
    admitted(server, "asked")
    endless, _ = begin(server.agent, "nap")
    short, _ = begin(server.agent, "slow")
    server.process.send_signal(signal.SIGTERM)
    assert question.result().outcome == "needs_approval"
    assert not serving(server)
    with pytest.raises(Unavailable, match="stopping"):
        server.agent.execute("echo")
    assert finish(short).stdout == "begun\ndone\n"
    cut_off = finish(endless)
    assert (cut_off.outcome, cut_off.stdout) == ("interrupted", "begun\n")
    assert server.process.wait(60) == 0
    assert server.cells() == set()

    waiting = later(server.agent.wait, question.result().call_id, timeout=150)
    server.restart()
    server.admin.approve(server.admin.get_approval(question.result().call_id))
    assert waiting.result().ok


def test_after_sigkill_the_call_is_interrupted_and_never_rerun(server):
    done = server.agent.execute("paid", run_id="crash", idempotency_key="done")
    events, call = begin(server.agent, "nap", run_id="crash", idempotency_key="cut")
    assert server.cells()
    server.stop(signal.SIGKILL)
    with pytest.raises(Disconnected):
        finish(events)
    eventually(lambda: not server.cells())

    server.restart()
    resent = server.agent.execute("nap", run_id="crash", idempotency_key="cut")
    assert (resent.call_id, resent.outcome) == (call, "interrupted")
    assert server.history(call) == ["allowed", "interrupted"]
    assert server.agent.execute("paid", run_id="crash", idempotency_key="done") == done
    spent = server.agent.open_run("crash").spent
    assert (spent.steps, spent.cost) == (2, 1)
    assert spent.time > done.wall_time + 1
    assert server.agent.execute("echo", run_id="crash").ok


def test_a_crash_would_leave_no_core(server):
    assert max(psutil.Process(server.process.pid).rlimit(psutil.RLIMIT_CORE)) in (0, 1)


def test_memory_goes_back_to_the_system_after_large_calls(server):
    process, arguments = psutil.Process(server.process.pid), {"code": "#" + "東" * MIB}
    before = process.memory_info().rss
    results = at_once(lambda _: server.agent.execute("run_python", arguments), range(6))
    assert all(result.ok for result in results)
    eventually(lambda: process.memory_info().rss < before + 15 * MIB)


def test_a_second_server_on_the_state_folder_leaves_the_first_alone(server):
    events, call = begin(server.agent, "nap")
    places = ["--config", server.config, "--state", server.state, "--listen", "127.0.0.1:0"]
    second = gatecell("serve", *places, timeout=150)
    assert second.returncode != 0
    assert "Another server" in second.stderr
    assert server.agent.cancel(call).outcome == finish(events).outcome == "cancelled"


def test_a_full_queue_turns_calls_away_with_a_time_to_retry(server, later):
    server.reload(settings(capacity=ONE_AT_A_TIME))
    events, _ = begin(server.agent, "nap")
    queued = later(server.agent.execute, "echo", run_id="queued")
    admitted(server, "queued")
    with pytest.raises(Overloaded) as raised:
        server.agent.execute("echo", run_id="late", idempotency_key="k")
    assert raised.value.retry_after > 0
    with grpc.insecure_channel(server.address) as channel, pytest.raises(grpc.RpcError) as raw:
        RuntimeStub(channel).Execute(
            ExecuteRequest(tool="echo"),
            metadata=[("authorization", f"Bearer {server.agent.api_key}")],
        )
    assert raw.value.code() is grpc.StatusCode.RESOURCE_EXHAUSTED
    assert int(dict(raw.value.trailing_metadata())["retry-after-ms"]) > 0
    events.close()
    assert queued.result().ok
    assert server.agent.execute("echo", run_id="late", idempotency_key="k").ok


@pytest.mark.parametrize("fate", ["cancelled", "blocked"])
def test_a_queued_call_that_is_cancelled_or_loses_its_tool_never_runs_nor_pays(server, later, fate):
    server.reload(settings(capacity=ONE_AT_A_TIME))
    events, _ = begin(server.agent, "nap")
    queued = later(server.agent.execute, "paid", run_id=fate)
    call = admitted(server, fate)
    if fate == "cancelled":
        server.agent.cancel(call)
    else:
        server.reload(settings({"nap": NAP}, capacity=ONE_AT_A_TIME))
    events.close()
    assert (queued.result().outcome, queued.result().cell_id) == (fate, None)
    assert server.agent.open_run(fate).spent.cost == 0


def test_a_reload_changes_the_tools_and_spares_running_calls(server):
    before = server.audit(kind="config")[-1]["config"]
    events, call = begin(server.agent, "nap")
    after = server.reload(settings({"new": ECHO}))["config"]
    assert before != after == server.audit(kind="config")[-1]["config"]
    assert server.agent.execute("echo").outcome == "blocked"
    result = server.agent.execute("new")
    assert (result.outcome, server.audit(call=result.call_id)[0]["config"]) == ("ok", after)
    assert server.agent.cancel(call).outcome == finish(events).outcome == "cancelled"


@pytest.mark.parametrize(
    ("fault", "place"),
    [
        ({"agent": {"rate": "fast"}}, "callers.agent.rate"),
        ({"secrets": {"s": {"env": "GATECELL_TEST_UNSET"}}}, "secrets.s"),
        ({"profiles": {"python": {"image": "gatecell/python", "preload": ["absent"]}}}, "preload"),
        ({"server": {"drain": "1s"}}, "restart"),
    ],
)
def test_a_reload_that_fails_at_any_stage_changes_nothing(server, fault, place):
    tools, records = server.agent.list_tools(), server.audit(kind="config")
    entry = server.reload(settings({"new": ECHO}, **fault))
    assert entry["event"] == "config not reloaded"
    assert f"{server.config}:" in entry["cause"]
    assert place in entry["cause"]
    assert (server.agent.list_tools(), server.audit(kind="config")) == (tools, records)
    assert server.agent.execute("echo").ok


async def test_service_resumes_when_the_engine_returns(tmp_path):
    forwarder, loop = Forwarder(tmp_path / "engine"), asyncio.get_running_loop()

    def outage():
        with Server(settings(), env={"DOCKER_HOST": f"unix://{tmp_path}/engine"}) as server:
            events, _ = begin(server.agent, "nap")
            loop.call_soon_threadsafe(forwarder.down)
            assert finish(events).outcome == "error"
            eventually(lambda: not serving(server))
            with pytest.raises(Unavailable, match="engine"):
                server.agent.execute("echo")
            assert server.agent.execute("unknown").outcome == "blocked"
            question = server.agent.execute("ask").call_id
            server.admin.approve(server.admin.get_approval(question))

            asyncio.run_coroutine_threadsafe(forwarder.up(), loop).result()
            eventually(lambda: serving(server))
            assert server.agent.wait(question, timeout=60).ok
            assert server.agent.execute("echo").ok

    await forwarder.up()
    try:
        await asyncio.to_thread(outage)
    finally:
        forwarder.down()
