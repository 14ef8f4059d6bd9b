"""Every way to reach a server, behind the same few questions."""

import asyncio
import json
import os
import subprocess
import sys
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import grpc
import mcp
from mcp.client.stdio import stdio_client

from benchmarks import TOOLS
from benchmarks.harness.figures import WrongOutput
from benchmarks.harness.server import output_of
from gatecell import AsyncClient, Client, Result
from gatecell.client.embedded import LocalClient
from gatecell.v1.oversight_pb2 import ListApprovalsRequest
from gatecell.v1.oversight_pb2_grpc import OversightStub
from gatecell.v1.runtime_pb2 import ExecuteRequest, ListToolsRequest
from gatecell.v1.runtime_pb2_grpc import RuntimeStub

GATECELL = (sys.executable, "-m", "gatecell")
as_json = partial(json.dumps, ensure_ascii=False)


class Door(Protocol):
    async def tools(self) -> int: ...

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        """What the tool printed."""


def environment(client: Client | None = None) -> dict[str, str]:
    """For a command. An installed package has its bytecode, whatever this shell says."""
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{TOOLS}/bytecode"}
    if client:
        env |= {"GATECELL_ADDRESS": client.address, "GATECELL_API_KEY": client.api_key}
    return env


def command(*words: object, client: Client | None = None, given: str = "") -> str:
    done = subprocess.run(
        [*GATECELL, *map(str, words)],
        input=given.encode(),
        env=environment(client),
        capture_output=True,
        check=False,
    )
    if done.returncode:
        raise WrongOutput(f"gatecell {words[0]} ended with {done.returncode}: {done.stderr}")
    return done.stdout.decode()


class Grpc:
    def __init__(self, server: LocalClient, run: str, channel: grpc.aio.Channel) -> None:
        self._runtime, self._oversight = RuntimeStub(channel), OversightStub(channel)
        self._run = run
        self._agent, self._admin = (
            [("authorization", f"Bearer {client.api_key}")] for client in (server, server.admin)
        )

    async def tools(self) -> int:
        return len((await self._runtime.ListTools(ListToolsRequest(), metadata=self._agent)).tools)

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        request = ExecuteRequest(tool=tool, arguments=as_json(arguments), run_id=self._run)
        answer = await self._runtime.Execute(request, metadata=self._agent)
        return output_of(Result.read(answer.result))

    async def waiting(self) -> int:
        answer = await self._oversight.ListApprovals(ListApprovalsRequest(), metadata=self._admin)
        return len(answer.approvals)


class Blocking:
    def __init__(self, server: LocalClient, run: str, threads: ThreadPoolExecutor) -> None:
        self._server, self._run, self._threads = server, run, threads

    async def tools(self) -> int:
        return len(self._server.list_tools())

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        execute = partial(self._server.execute, tool, arguments, run_id=self._run)
        return output_of(await asyncio.wrap_future(self._threads.submit(execute)))

    async def waiting(self) -> int:
        return len(self._server.admin.list_approvals())


class Asynchronous:
    def __init__(self, agent: AsyncClient, admin: AsyncClient, run: str) -> None:
        self._agent, self._admin, self._run = agent, admin, run

    async def tools(self) -> int:
        return len(await self._agent.list_tools())

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        return output_of(await self._agent.execute(tool, arguments, run_id=self._run))

    async def waiting(self) -> int:
        return len(await self._admin.list_approvals())


class CommandLine:
    def __init__(self, server: LocalClient, run: str) -> None:
        self._server, self._run = server, run

    async def tools(self) -> int:
        return len(json.loads(command("tools", "--json", client=self._server)))

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        words = "call", tool, "--run", self._run, "--arguments", "@-"
        return command(*words, client=self._server, given=as_json(arguments))

    async def waiting(self) -> int:
        return len(command("approvals", "list", client=self._server.admin).splitlines()) - 1


class Mcp:
    def __init__(self, client: mcp.Client) -> None:
        self._client = client

    async def tools(self) -> int:
        listed = (await self._client.session.list_tools()).tools
        return sum(not tool.name.startswith("gatecell_") for tool in listed)

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        """What a model would see of it."""
        result = await self._client.call_tool(tool, arguments)
        if result.is_error:
            raise WrongOutput(f"MCP answered {result.content}")
        return result.content[0].text


@asynccontextmanager
async def opened(
    server: LocalClient, run: str, folder: Path, threads: int
) -> AsyncIterator[dict[str, Door]]:
    """Calls through every door belong to `run`."""
    address = server.address
    bridge = mcp.StdioServerParameters(
        command=GATECELL[0],
        args=[*GATECELL[1:], "mcp", "--run", run],
        env=environment(server) | {"GATECELL_STATE": str(folder / "mcp")},
    )
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        unlimited = [("grpc.max_receive_message_length", -1)]
        agent = await enter(AsyncClient(address, api_key=server.api_key))
        admin = await enter(AsyncClient(address, api_key=server.admin.api_key))
        every = {
            "gRPC": Grpc(server, run, await enter(grpc.aio.insecure_channel(address, unlimited))),
            "Client": Blocking(server, run, stack.enter_context(ThreadPoolExecutor(threads))),
            "AsyncClient": Asynchronous(agent, admin, run),
            "CLI": CommandLine(server, run),
            "MCP": Mcp(await enter(mcp.Client(stdio_client(bridge, subprocess.DEVNULL)))),
        }
        try:
            yield every
        except Exception:
            await stack.aclose()  # Left with the error, the SDK would wrap it in a group.
            raise
