"""Refused calls a second through gRPC, durably audited, beside a bare grpc.aio echo server."""

import asyncio
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import grpc
import psutil
import uvloop

import gatecell
from benchmarks.harness import Figure, Options, WrongOutput
from benchmarks.harness.server import UNHINDERED
from gatecell.store.audit import reading
from gatecell.store.database import Store
from gatecell.v1.calls_pb2 import CallResult
from gatecell.v1.enums import WIRE_OUTCOME
from gatecell.v1.runtime_pb2 import ExecuteRequest, ExecuteResponse
from gatecell.v1.runtime_pb2_grpc import RuntimeStub

_AT_ONCE = 64
_CALLS = 50 * _AT_ONCE
_BLOCKED = WIRE_OUTCOME[gatecell.Outcome.BLOCKED]
_REQUEST = ExecuteRequest(tool="run_shell", arguments='{"command": "cat /etc/hostname"}')
_CONFIG = {
    "profiles": {"python": {"image": "gatecell/python", "warm": 0}},
    "tools": {name: {"builtin": name, "tier": "write"} for name in ("run_python", "run_shell")},
    "callers": {"agent": {"tools": ["run_python"], **UNHINDERED}},
}


class Round(NamedTuple):
    rate: float
    cpu: float
    """Microseconds of the server's CPU time for each call."""


def measure(options: Options) -> Iterator[Figure]:
    rounds = options.count(8)
    with tempfile.TemporaryDirectory() as folder:
        state, echo = Path(folder, "state"), f"unix:{folder}/echo"
        with gatecell.local(_CONFIG, state=state) as client, _echoing(echo) as echo_pid:
            servers = ((client.address, client.server_pid), (echo, echo_pid))
            pairs = [
                [uvloop.run(load(address, pid, client.api_key)) for address, pid in servers]
                for _ in range(rounds)
            ]
        with closing(Store(state)) as store:
            audited = sum(1 for _ in reading.records(store, reading.Filter(outcome="blocked")))
    if audited != (sent := rounds * (_CALLS + 1)):
        raise WrongOutput(f"{sent} calls were refused, and {audited} audited")
    for name, side in zip(("gatecell", "the echo server"), zip(*pairs, strict=True), strict=True):
        yield Figure(
            f"{name}, {_AT_ONCE} at once", statistics.median(r.rate for r in side), "calls/s"
        )
        yield Figure(f"{name}, CPU time a call", statistics.median(r.cpu for r in side), "µs")
    share = statistics.median(ours.rate / theirs.rate for ours, theirs in pairs)
    yield Figure("share of the echo server's rate", 100 * share, "%", at_least=100 / 3)
    # On few cores the client limits both rates, which flatters the slower server.
    share = statistics.median(theirs.cpu / ours.cpu for ours, theirs in pairs)
    yield Figure("the same, by the servers' CPU time", 100 * share, "%", at_least=100 / 3)


async def load(address: str, pid: int, key: str) -> Round:
    """Through the plain stub, so that the client takes as little of the machine as it can."""
    metadata, server = (("authorization", f"Bearer {key}"),), psutil.Process(pid)
    async with grpc.aio.insecure_channel(address) as channel:
        execute = RuntimeStub(channel).Execute

        async def send(calls: int) -> None:
            for _ in range(calls):
                answer = await execute(_REQUEST, metadata=metadata)
                if answer.result.outcome != _BLOCKED:
                    raise WrongOutput(f"a call was not blocked: {answer}")

        await send(1)
        began, used = time.perf_counter(), sum(server.cpu_times()[:2])
        await asyncio.gather(*(send(_CALLS // _AT_ONCE) for _ in range(_AT_ONCE)))
        elapsed, used = time.perf_counter() - began, sum(server.cpu_times()[:2]) - used
    return Round(_CALLS / elapsed, used / _CALLS * 1e6)


@contextmanager
def _echoing(address: str) -> Iterator[int]:
    command = [sys.executable, "-m", __name__, address]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        if not server.stdout.readline():
            raise WrongOutput("the echo server did not start")
        yield server.pid


async def _echo(address: str) -> None:
    """The same method, messages and event loop, and no work. Serves until its input closes."""

    async def execute(request: ExecuteRequest, _context: object) -> ExecuteResponse:
        return ExecuteResponse(result=CallResult(outcome=_BLOCKED, message=request.arguments))

    method = grpc.unary_unary_rpc_method_handler(
        execute, ExecuteRequest.FromString, ExecuteResponse.SerializeToString
    )
    server = grpc.aio.server(
        handlers=[grpc.method_handlers_generic_handler("gatecell.v1.Runtime", {"Execute": method})]
    )
    server.add_insecure_port(address)
    await server.start()
    print("ready", flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await server.stop(None)


if __name__ == "__main__":
    uvloop.run(_echo(sys.argv[1]))
