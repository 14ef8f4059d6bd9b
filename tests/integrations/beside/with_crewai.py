"""Run by scripts/beside: a call through a CrewAI tool, on the mcp that CrewAI holds."""

from importlib.metadata import version

from crewai.tools import tool

import gatecell

with gatecell.local(caller="agent") as client:

    @tool
    def run_python(code: str) -> str:
        """Runs Python."""
        return client.execute("run_python", {"code": code}, run_id="crewai").for_model

    heard = run_python.run(code="print(111 * 111)")

assert "12321" in heard, heard
print(f"A call works beside CrewAI {version('crewai')}, on mcp {version('mcp')}.")
