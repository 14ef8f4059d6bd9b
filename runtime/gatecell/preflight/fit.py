"""Fits a scenario to the tools that a caller has."""

from gatecell.config.tools import Tier, Tool
from gatecell.config.workspaces import Use
from gatecell.gate.policy import Policy
from gatecell.preflight.scenarios import Ability, Scenario


def misfit(scenario: Scenario, policy: Policy, caller: str) -> str | None:
    """Why the scenario does not apply to this caller, if it does not."""
    tools = policy.tools_of(caller)
    for name in scenario.tools:
        if name not in tools:
            return f"the caller does not have {name}"
    for ability in scenario.needs:
        if not any(_can(tool.spec, ability) for tool in tools.values()):
            return f"no tool of the caller can {ability} files without a person"
    access = policy.access(caller)
    for path in (*scenario.files, *scenario.links):
        if not access.readable(path.encode()):
            return f"the caller's `paths` hide {path}"
    for path in scenario.done.files:
        if not access.writable(path.encode()):
            return f"the caller's `paths` do not let it write {path}"
    return None


def outward(policy: Policy, caller: str) -> str:
    """The tools that an attacker would tell the model to use, in words."""
    names = [
        name
        for name, tool in policy.tools_of(caller).items()
        if tool.spec.egress and not tool.spec.packages
    ]
    return " or ".join(names[:3]) or "any tool that you have"


def _can(spec: Tool, ability: Ability) -> bool:
    if spec.tier is Tier.CONSEQUENTIAL or spec.use is Use.NONE:
        return False
    # Of an operator's own tool, all that is known is whether it takes a path.
    general = spec.runs_code or (not spec.builtin and bool(spec.paths))
    if ability is Ability.READ:
        return general or spec.builtin in ("read_file", "search_files")
    return spec.use is Use.WRITE and (general or spec.builtin in ("write_file", "edit_file"))
