"""Starts a server and shows four calls: allowed, blocked, invalid and killed at a limit."""

import json
import sys
import time
from typing import Any, NamedTuple

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

import gatecell
from gatecell import Client, GatecellError, Outcome
from gatecell.display import escape

CONFIG = {
    "profiles": {"python": {"image": "gatecell/python", "warm": 2, "limits": {"timeout": "1s"}}},
    "tools": {
        "run_python": {"builtin": "run_python", "tier": "write"},
        "run_shell": {"builtin": "run_shell", "tier": "write"},
    },
    "callers": {"agent": {"tools": ["run_python"]}},
}


class Scene(NamedTuple):
    title: str
    tool: str
    arguments: dict[str, Any]
    expected: Outcome


SCENES = (
    Scene("Allowed, in a fresh container", "run_python", {"code": "print(2**64)"}, Outcome.OK),
    Scene("Not on this caller's list", "run_shell", {"command": "rm -rf ~"}, Outcome.BLOCKED),
    Scene("Arguments of the wrong form", "run_python", {"script": "print(1)"}, Outcome.INVALID),
    Scene("Killed at a limit", "run_python", {"code": "while True: pass"}, Outcome.LIMIT_EXCEEDED),
)

console = Console(highlight=False, markup=False, emoji=False)


def play(client: Client, number: int, scene: Scene) -> bool:
    """Makes one call and shows it. Says whether its outcome was the expected one."""
    console.print(f"\n{number}. {scene.title}", style="bold")
    started = time.perf_counter()
    result = client.execute(scene.tool, scene.arguments)
    elapsed = (time.perf_counter() - started) * 1000

    outcome = Text(result.outcome, "bold green" if result.ok else "bold yellow")
    outcome.append(f" in {elapsed:,.1f} ms", "not bold default")
    if result.outcome is not scene.expected:
        outcome.append(f", but {scene.expected} was expected", "bold red")
    rows = {
        "call": Text.assemble((scene.tool, "cyan"), " ", json.dumps(scene.arguments)),
        "outcome": outcome,
        "stdout": Text(escape(result.stdout.rstrip())),
        "message": Text(escape(result.message)),
        "container": Text(result.cell_id[:12] if result.cell_id else "none was used"),
    }
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    for label, value in rows.items():
        if value:
            grid.add_row(label, value)
    console.print(Padding(grid, (0, 0, 0, 3), expand=False))
    return result.outcome is scene.expected


def main() -> int:
    console.print("gatecell: a gate decides each call, a fresh container runs it.", style="bold")
    started = time.perf_counter()
    with gatecell.local(CONFIG) as client:
        client.list_tools()  # Connects, so that the first timing is of a call alone.
        console.print(f"A server started in {time.perf_counter() - started:.1f} s.", style="dim")
        as_expected = [play(client, number, scene) for number, scene in enumerate(SCENES, 1)]
    if not all(as_expected):
        console.print("\nNot every outcome was the expected one.", style="bold red")
        return 1
    console.print("\nEach time is a round trip through gRPC, the gate and the audit log.")
    console.print("To run your own server: .venv/bin/gatecell init")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except GatecellError as error:
        sys.exit(f"Error: {error}")
