"""Run by scripts/beside: a call through an AutoGen tool, on the protobuf that AutoGen holds."""

import asyncio
from importlib.metadata import version

from autogen_core import CancellationToken
from autogen_core.tools import FunctionTool

import gatecell

with gatecell.local(caller="agent") as client:

    def run_python(code: str) -> str:
        return client.execute("run_python", {"code": code}, run_id="autogen").for_model

    tool = FunctionTool(run_python, "Runs Python.")
    heard = asyncio.run(tool.run_json({"code": "print(111 * 111)"}, CancellationToken()))

assert "12321" in heard, heard
print(f"A call works beside AutoGen {version('autogen-core')}, on protobuf {version('protobuf')}.")
