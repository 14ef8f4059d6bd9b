"""What an operator does with any deployment."""

import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from gatecell import Client
from tests.harness import _answers, approve, eventually

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
IMAGE = "gatecell/server:test"


def run(*words: object, **options: Any) -> str:
    done = attempt(*words, **options)
    assert done.returncode == 0, f"{words}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done.stdout


def attempt(*words: object, **options: Any) -> subprocess.CompletedProcess:
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)


def read_yaml(path: Path) -> list[dict]:
    return list(YAML(typ="safe").load_all(path))


def await_answer(agent: Client, admin: Client) -> None:
    eventually(lambda: _answers(agent.list_tools) and _answers(admin.list_runs), 120)


def check_that_work_outlives(upset: Callable[[], object], agent: Client, admin: Client) -> None:
    """A run's file and a call that waits for a person are both there after `upset`."""
    run_id = upset.__name__
    wrote = agent.execute("run_shell", {"command": "echo kept >note"}, run_id=run_id)
    asked = agent.execute("ask", {"n": 7}, run_id=run_id)
    assert (wrote.outcome, asked.outcome) == ("ok", "needs_approval"), (wrote, asked)

    upset()
    await_answer(agent, admin)

    approve(admin, asked.call_id)
    answered = agent.wait(asked.call_id, timeout=60)
    assert (answered.outcome, answered.stdout) == ("ok", '{"n":7}'), answered
    read = agent.execute("run_shell", {"command": "cat note"}, run_id=run_id)
    assert read.stdout == "kept\n", read
