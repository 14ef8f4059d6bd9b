"""Runs each example of docs/frameworks.md, with a scripted model and a reviewer who approves."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.examples.demos import ROOT
from tests.harness import eventually
from tests.integrations.agents import (
    model_api,
    with_langchain,
    with_openai_agents,
    with_pydantic_ai,
)
from tests.integrations.agents.serving import approve_all

_PAGE = (ROOT / "docs/frameworks.md").read_text()
_EXAMPLES = re.findall(r"^```python\n(.*?)^```", _PAGE, re.MULTILINE | re.DOTALL)
_MODELS = [
    with_langchain.Model,
    lambda: with_openai_agents.agent().model,
    with_pydantic_ai.model,
    *[lambda: "scripted"] * 3,
]


def _run(example, names):
    with asyncio.Runner():  # For the frameworks' `run_sync`, which leave a loop open.
        exec(example, names)


@pytest.mark.parametrize(
    ("example", "model"), list(zip(_EXAMPLES, _MODELS, strict=True)), ids=range(len(_MODELS))
)
def test_an_example_waits_for_the_reviewer_and_answers(server, monkeypatch, capsys, example, model):
    for name, value in server.env_for(server.agent).items():
        monkeypatch.setenv(name, value)
    for provider in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{provider}_BASE_URL", model_api.address())
        monkeypatch.setenv(f"{provider}_API_KEY", "none")
    [run] = re.findall(r"chat-\d+", example)
    names = {"model": model(), "question": json.dumps([["call_0", "ask", {"n": 41}]])}

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(_run, example, names)
        eventually(lambda: running.done() or approve_all(server, run))
        running.result()

    [(heard, _)] = json.loads(capsys.readouterr().out)
    assert '{"n":41}' in heard
