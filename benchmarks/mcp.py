"""A warm call through MCP, with the Python SDK's client, beside the same call over plain gRPC."""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from benchmarks.harness import Figure, Options, WrongOutput, percentile, server
from benchmarks.harness.load import ADDITION
from gatecell import AsyncClient

_PLAIN = "gRPC"
_DOOR = ["-m", "gatecell", "mcp"]
_REVISIONS = {"auto": "2026-07-28", "legacy": "2025-11-25"}
_ARGUMENTS = {"code": ADDITION.code}
_LONGEST = 30.0
"""Seconds of rounds. The pauses grow with the machine's load."""
_Call = Callable[[], Awaitable[None]]


def measure(options: Options) -> Iterator[Figure]:
    with server.started(ADDITION.image) as gatecell, tempfile.TemporaryDirectory() as state:
        unpaced = gatecell.drive(ADDITION, gatecell.warm + 8).latencies
        pause = 2 * statistics.mean(unpaced[gatecell.warm :])
        samples = asyncio.run(_compare(gatecell, state, options.count(20), pause))
    medians = {way: percentile(taken, 50) for way, taken in samples.items()}
    for way, median in medians.items():
        yield Figure(f"{way}, p50", median * 1000, "ms")
    plain = medians.pop(_PLAIN)
    for way, median in medians.items():
        yield Figure(f"{way} over {_PLAIN}", median / plain, "x", at_most=2)


async def _compare(
    gatecell: server.Server, state: str, rounds: int, pause: float
) -> dict[str, list[float]]:
    """The ways take turns, so that a change in the machine's load falls on all alike."""
    address, key = gatecell.client.address, gatecell.client.api_key
    env = os.environ | {"GATECELL_ADDRESS": address, "GATECELL_API_KEY": key}
    env["GATECELL_STATE"] = state
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        ways = {_PLAIN: _directly(await enter(AsyncClient(address, api_key=key)))}
        url, headers = await enter(_listening(env)), {"Authorization": f"Bearer {key}"}
        door = StdioServerParameters(command=sys.executable, args=_DOOR, env=env)
        for mode, revision in _REVISIONS.items():
            http = await enter(httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False))
            for name, transport in (
                ("stdio", stdio_client(door, subprocess.DEVNULL)),
                ("HTTP", streamable_http_client(f"{url}?run={mode}", http_client=http)),
            ):
                client = await enter(Client(transport, mode=mode))
                await client.list_tools()
                ways[f"MCP {revision} on {name}"] = _through(client)
        for call in ways.values():
            await call()
        await asyncio.to_thread(gatecell.settle)
        samples: dict[str, list[float]] = {way: [] for way in ways}
        deadline = time.monotonic() + _LONGEST
        for _ in range(rounds):
            for way, call in ways.items():
                await asyncio.sleep(pause)
                began = time.perf_counter()
                await call()
                samples[way].append(time.perf_counter() - began)
            if time.monotonic() > deadline:
                break
    return samples


def _directly(client: AsyncClient) -> _Call:
    async def call() -> None:
        # In a run, as every call through MCP is.
        result = await client.execute("run_python", _ARGUMENTS, run_id="plain")
        ADDITION.check(server.output_of(result))

    return call


def _through(client: Client) -> _Call:
    async def call() -> None:
        result = await client.call_tool("run_python", _ARGUMENTS)
        if result.is_error or f"\n{ADDITION.output}" not in result.content[0].text:
            raise WrongOutput(f"MCP answered {result.content}")

    return call


@asynccontextmanager
async def _listening(env: dict[str, str]) -> AsyncIterator[str]:
    door = await asyncio.create_subprocess_exec(
        sys.executable, *_DOOR, "--listen", "127.0.0.1:0", env=env, stderr=subprocess.PIPE
    )
    try:
        yield (await door.stderr.readline()).decode().split()[-1]
    finally:
        door.terminate()
        await door.wait()
