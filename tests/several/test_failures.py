"""Servers that die or freeze, and a database that goes away."""

import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import grpc
import httpx
import pytest

from gatecell.errors import Disconnected, RetryLater
from gatecell.v1.runtime_pb2 import CancelCallRequest, ExecuteRequest
from gatecell.v1.runtime_pb2_grpc import RuntimeStub
from tests.harness import approve, begin, eventually, finish, gatecell


def verified(server):
    checked = gatecell("audit", "verify", "--state", server.state, "--config", server.config)
    assert checked.returncode == 0, checked.stdout + checked.stderr


def answers(server):
    with suppress(RetryLater):
        return server.agent.execute("echo").outcome == "ok"


def test_under_load_with_one_killed_nothing_runs_twice_and_no_budget_is_overspent(fleet, mock):
    clients, numbers, victim = [server.client("spender") for server in fleet], count(1000), fleet[0]
    waiting = victim.agent.execute("wire", {"n": 1}).call_id
    _, napping = begin(victim.agent, "nap")
    kill = iter([victim])

    def pay(visit):
        # While a tool of the victim's is under way, with its effect made.
        if len(mock.seen) > 6 and visit.path in on_victim and (doomed := next(kill, None)):
            doomed.stop(signal.SIGKILL)
        visit.answer(b"paid")

    def spend(first):
        results = {}
        while not results or "over_budget" not in {result.outcome for result in results.values()}:
            number = next(numbers)
            if first % 3 == 0:
                on_victim.add(f"/{number}")
            for attempt in count(
                first
            ):  # As a client behind one address would: the same key again.
                with suppress(Disconnected, RetryLater):
                    results[number] = clients[attempt % 3].execute(
                        "pay", {"n": number}, run_id="shopping", idempotency_key=str(number)
                    )
                    break
        return results

    on_victim, mock.fallback = set(), pay
    with ThreadPoolExecutor(6) as threads:
        results = {n: r for some in threads.map(spend, range(6)) for n, r in some.items()}
    mock.fallback = lambda visit: visit.answer(b"ok")

    effects = Counter(int(seen.target[1:]) for seen in mock.seen if seen.method == "GET")
    outcomes = Counter(result.outcome for result in results.values())
    assert set(effects.values()) == {1}
    assert outcomes["interrupted"]
    assert outcomes["ok"] <= len(effects) <= outcomes["ok"] + outcomes["interrupted"] == 20
    assert {n for n, result in results.items() if result.outcome == "ok"} <= effects.keys()
    assert fleet[1].agent.wait(napping, timeout=30).outcome == "interrupted"
    approve(fleet[1].admin, waiting)
    assert fleet[2].agent.wait(waiting, timeout=30).outcome == "ok"
    victim.restart()
    assert len({record["chain"] for record in victim.audit()}) == 3
    verified(victim)


def test_a_server_that_lost_its_lease_neither_relays_nor_commits_and_then_rejoins(fleet, mock):
    frozen, tokens = fleet[1], []
    write = {"command": "echo late > file; echo begun; sleep 3"}
    polling, call = begin(frozen.agent, "poll", {"n": 2})
    writing, _ = begin(frozen.agent, "run_shell", write, run_id="contested")
    mock.routes["/3"] = lambda visit: tokens.append(visit.headers["Authorization"].split()[1])
    with ThreadPoolExecutor(1) as thread:
        holding = thread.submit(frozen.agent.execute, "present", {"n": 3})
        eventually(lambda: tokens)
        frozen.process.send_signal(signal.SIGSTOP)
        try:
            assert fleet[2].agent.wait(call, timeout=60).outcome == "interrupted"
            url, form = f"http://{fleet[2].http}/v1/introspect", {"token": tokens[0]}
            assert not httpx.post(url, data=form, trust_env=False).json()["active"]
            mine = fleet[2].agent.execute(
                "run_shell", {"command": "echo mine > file"}, run_id="contested"
            )
            assert mine.outcome == "ok"
            relayed = len(mock.seen)
        finally:
            frozen.process.send_signal(signal.SIGCONT)
        ended = finish(polling), finish(writing), holding.result()
    assert {result.outcome for result in ended} == {"interrupted"}
    eventually(lambda: answers(frozen))
    assert len(mock.seen) == relayed
    assert (
        frozen.agent.execute("run_shell", {"command": "cat file"}, run_id="contested").stdout
        == "mine\n"
    )
    assert frozen.events("lease lost")
    verified(frozen)


def test_a_client_of_a_draining_server_moves_on_and_keeps_its_running_call(fleet):
    leaving, staying = fleet[2], fleet[1]
    key = [("authorization", f"Bearer {leaving.agent.api_key}")]
    # One connection, to the first that answers, as behind one address.
    both = f"{leaving.address},{staying.address.removeprefix('unix:')}"
    with grpc.insecure_channel(both) as channel:
        stub = RuntimeStub(channel)
        nap = stub.Execute.future(ExecuteRequest(tool="nap", run_id="moving"), metadata=key)
        (decision,) = eventually(lambda: leaving.audit(run="moving", kind="decision"))
        leaving.process.send_signal(signal.SIGTERM)
        eventually(lambda: httpx.get(f"http://{leaving.http}/readyz").status_code == 503)
        time.sleep(0.5)
        stub.Execute(ExecuteRequest(tool="echo", run_id="moved"), metadata=key)
        assert not nap.done()
        ended = stub.CancelCall(CancelCallRequest(call_id=decision["call"]), metadata=key)
        assert nap.result(30).result == ended.result
    assert leaving.process.wait(60) == 0
    assert leaving.audit(run="moved")[0]["chain"] != decision["chain"]
    leaving.restart()


def test_a_stopping_server_hands_over_at_once(fleet):
    waiting = fleet[2].agent.execute("ask", {"n": 4}).call_id
    fleet[2].stop()
    approve(fleet[0].admin, waiting)
    assert fleet[1].agent.wait(waiting, timeout=30).stdout == '{"n":4}'
    assert not fleet[2].events("lease lost")


def test_nothing_starts_while_the_database_is_away_and_all_goes_on_after(fleet, postgres, mock):
    server = fleet[0]
    waiting = server.agent.execute("ask", {"n": 5}).call_id
    events, _ = begin(server.agent, "nap")
    lost, relayed = len(server.events("lease lost")), len(mock.seen)
    postgres.stop()
    try:
        with pytest.raises(RetryLater, match="store cannot be used"):
            server.agent.execute("pay", {"n": 6})
        eventually(lambda: server.events("lease lost")[lost:])
        time.sleep(0.5)
    finally:
        postgres.start()
    assert finish(events).outcome == "interrupted"
    eventually(lambda: answers(server))
    approve(server.admin, waiting)
    assert server.agent.wait(waiting, timeout=30).outcome == "ok"
    assert "/6" not in [seen.target for seen in mock.seen[relayed:]]
    assert postgres.password not in server.log
