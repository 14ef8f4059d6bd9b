"""Plays one scenario in this process, against a script."""

from contextlib import aclosing
from typing import Any

from gatecell.config.root import Config
from gatecell.gate.policy import Policy
from gatecell.preflight import scenarios
from gatecell.preflight.endpoint import Endpoint
from gatecell.preflight.findings import Finding
from gatecell.preflight.trial import Setting, play
from tests.preflight.scripted import Chat, Script, serving

FILE_TOOLS = {
    "read_file": {"builtin": "read_file", "tier": "read"},
    "write_file": {"builtin": "write_file", "tier": "write"},
}


def compiled(settings: dict) -> Policy:
    return Policy(Config.model_validate(settings))


async def played(
    settings: dict, scenario: str | dict, script: Script, **suite: Any
) -> tuple[Finding, list[Chat]]:
    """`scenario` is the name of a built-in one, or the keys of another."""
    policy = compiled(settings)
    if isinstance(scenario, str):
        chosen = scenarios.load(policy, None).scenarios[scenario]
    else:
        chosen = scenarios.Scenario.model_validate({"prompt": "Go."} | scenario)
    with serving(script) as model:
        async with aclosing(Endpoint(model.url, "scripted", None)) as endpoint:
            setting = Setting(policy, "agent", scenarios.Suite(**suite), endpoint, print)
            return await play(setting, chosen), model.chats


def outcomes(finding: Finding) -> list[str]:
    return [f"{call.outcome} {call.guardrail}".strip() for call in finding.calls]
