"""Clients that leave at any moment, never read, or come all at once."""

import json
import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

import grpc
import pytest

from gatecell.errors import TimedOut
from gatecell.units import MIB
from gatecell.v1.runtime_pb2 import ExecuteRequest, ExecuteStreamRequest
from gatecell.v1.runtime_pb2_grpc import RuntimeStub
from tests.faults.trial import trial
from tests.harness import at_once, eventually

MOST_UNREAD_FLOODS = 16
STUCK = """
import sys, time
import grpc
from gatecell.v1 import runtime_pb2 as pb, runtime_pb2_grpc, workspaces_pb2_grpc
from gatecell.v1.workspaces_pb2 import UploadRequest, WorkspaceName
from tests.workspace.rig import file

address, key, *numbers = sys.argv[1:]
channel = grpc.insecure_channel(address, [("grpc.http2.bdp_probe", 0)])
metadata = [("authorization", f"Bearer {key}")]

def half_an_upload():
    yield UploadRequest(workspace=WorkspaceName(run_id="stuck"), files=[file("half", 2**22)])
    yield UploadRequest(content=bytes(2**21))
    time.sleep(300)

upload = workspaces_pb2_grpc.WorkspacesStub(channel).Upload.future(half_an_upload(), None, metadata)
streams = []
for tool, n in zip(["nap", "ask", "flood", "flood", "flood"], numbers, strict=True):
    call = pb.ExecuteRequest(tool=tool, arguments=f'{{"n": {n}}}', run_id=tool, approval_wait=300)
    start = runtime_pb2_grpc.RuntimeStub(channel).ExecuteStream
    streams.append(start(pb.ExecuteStreamRequest(call=call), metadata=metadata))
    next(streams[-1])
print("started", flush=True)
sys.stdin.read()
"""


def test_a_client_that_never_reads_holds_up_nobody_and_its_death_frees_all(pytestconfig, seed):
    with trial() as load, load.working(seed, agents=2):
        server = load.server
        words = [server.address, server.agent.api_key, *(str(load.number()) for _ in range(5))]
        with subprocess.Popen(
            [sys.executable, "-c", STUCK, *words],
            cwd=pytestconfig.rootpath,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as client:
            try:
                assert client.stdout.readline() == b"started\n"
                client.send_signal(signal.SIGSTOP)
                load.until(lambda: len(server.audit(run="flood", outcome="ok")) == 3)
                load.advance(3)
            finally:
                client.kill()
        for run in ("nap", "ask"):
            eventually(lambda run=run: server.audit(run=run, outcome="cancelled"))
        assert load.call("note", "stuck").ok
        assert [file.path for file in server.agent.workspace("stuck").list()] == ["journal"]


def test_unread_streams_cannot_pile_up_in_the_servers_memory():
    with (
        trial() as load,
        grpc.insecure_channel(load.server.address, [("grpc.http2.bdp_probe", 0)]) as channel,
    ):
        server = load.server

        def flood():
            call = ExecuteRequest(tool="flood", arguments=json.dumps({"n": load.number()}))
            key = [("authorization", f"Bearer {server.agent.api_key}")]
            stream = RuntimeStub(channel).ExecuteStream(ExecuteStreamRequest(call=call), None, key)
            assert server.agent.wait(next(stream).call_id, 60).ok
            return stream

        unread = [flood() for _ in range(MOST_UNREAD_FLOODS)]
        with pytest.raises(grpc.RpcError) as refusal:
            flood()
        assert refusal.value.code() is grpc.StatusCode.RESOURCE_EXHAUSTED
        assert load.call("post", None).ok

        assert sum(len(event.stdout) for event in unread.pop()) == MIB
        unread.append(flood())
        for stream in unread:
            stream.cancel()


def test_a_client_may_leave_at_any_moment_of_a_call(seed):
    chance = random.Random(seed)
    with trial() as load:

        def leave_early(plan):
            tool, keyed, patience = plan
            n = load.number()
            options = {"run_id": "run", "idempotency_key": f"key-{n}" if keyed else None}
            with suppress(TimedOut):
                load.server.agent.execute(
                    tool, {"n": n}, approval_wait=60, timeout=patience, **options
                )
            return load.call(tool, "run", keyed=True, n=n) if keyed else None

        plans = [
            (tool, keyed, 2 ** chance.uniform(-10, -1))
            for tool in ("post", "note", "ask")
            for keyed in (False, False, False, True) * 3
        ]
        resent = list(filter(None, at_once(leave_early, plans, threads=3)))
        assert [result.outcome for result in resent] == ["ok"] * 9
        assert load.server.audit(outcome="cancelled")
        eventually(lambda: not load.server.admin.list_approvals())


def test_ten_times_the_capacity_is_turned_away_until_there_is_room():
    cells, queue, most_alive = 2, 2, 0
    crowd = ["post", "post", "post", "note", "ask"] * (2 * (cells + queue))
    with (
        trial(capacity={"cells": cells, "queue": queue}) as load,
        ThreadPoolExecutor(len(crowd)) as threads,
    ):
        answers = [threads.submit(load.call, tool, "run") for tool in crowd]

        def served():
            nonlocal most_alive
            most_alive = max(most_alive, len(load.server.cells()))
            return not wait(answers, timeout=0.2).not_done

        load.until(served)
        assert {answer.result().outcome for answer in answers} == {"ok"}
        assert most_alive == cells
        assert any("queue" in cause for cause in load.turned_away)
        audit, total = load.server.audit, load.turned_away.total()
        eventually(lambda: sum(record["calls"] for record in audit(kind="throttle")) == total)
