"""The door, mostly as a real process, and the Python SDK's client at its other end."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from gatecell.client.home import Home
from gatecell.integrations.mcp.calling import Calling
from gatecell.integrations.mcp.door import Door
from gatecell.integrations.mcp.project import Project
from gatecell.integrations.mcp.reach import Reach
from gatecell.integrations.mcp.tickets import Tickets
from tests.harness import ASK, ECHO, NAP, config, eventually

COMMAND = [sys.executable, "-m", "gatecell", "mcp"]
REVISIONS = {"legacy": "2025-11-25", "auto": "2026-07-28"}
"""Each mode of the client, with the revision that it should agree on."""
_POINT = {"type": "object", "properties": {"x": {"type": "integer"}}}
SETTINGS = config(
    {
        "echo": ECHO,
        "ask": ASK,
        "nap": NAP,
        "plot": ECHO
        | {
            "parameters": {
                "type": "object",
                "properties": {"at": {"$ref": "#/$defs/point"}},
                "$defs": {"point": _POINT},
            }
        },
    },
    callers={"other": {"tools": ["echo"], "rate": "1/min"}},
)
DRAW = """
import base64
open("dot.png", "wb").write(base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
))
open("false.png", "w").write("no picture")
"""


@contextmanager
def listening(*words: object, env: dict) -> Iterator[str]:
    """Yields the URL."""
    with tempfile.NamedTemporaryFile("r") as log, open(log.name, "a") as written:
        command = [*COMMAND, "--listen", "127.0.0.1:0", *map(str, words)]
        with subprocess.Popen(command, stderr=written, env=os.environ | env) as door:
            try:
                yield eventually(lambda: re.search(r"http\S+/mcp", Path(log.name).read_text()))[0]
            finally:
                door.terminate()
        assert "Traceback" not in (said := log.read()), said


@asynccontextmanager
async def over_http(url: str, key: str, **options) -> AsyncIterator[Client]:
    headers = {"Authorization": f"Bearer {key}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), cache=None, **options) as client,
    ):
        yield client


@asynccontextmanager
async def over_stdio(
    *words: object, env: dict, log: Path | None = None, **options
) -> AsyncIterator[Client]:
    started = StdioServerParameters(
        command=COMMAND[0], args=[*COMMAND[1:], *map(str, words)], env=os.environ | env
    )
    with tempfile.TemporaryFile("a+") if log is None else log.open("a+") as stderr:
        async with Client(stdio_client(started, stderr), cache=None, **options) as client:
            yield client
        stderr.seek(0)
        assert "Traceback" not in (said := stderr.read()), said


@asynccontextmanager
async def in_process(
    reach: Reach, home: Home, run: str, hold: float = 30, folder: Path | None = None, **options
) -> AsyncIterator[Client]:
    """With no transport, which saves a process."""
    home.make()
    calling = Calling(reach, Tickets(home, ""), hold, folder and Project(folder, home, run))
    try:
        async with Client(Door(reach, calling, lambda _: run), cache=None, **options) as client:
            yield client
    finally:
        await reach.close()


def text(result) -> str:
    return "\n".join(block.text for block in result.content if block.type == "text")


def outcome(result) -> str:
    return result.meta["gatecell/outcome"]


def call_id(result) -> str:
    return result.meta["gatecell/call_id"]
