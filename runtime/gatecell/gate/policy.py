"""The gate: the steps of a decision, in order."""

import copy
import hashlib
from collections.abc import Mapping
from typing import Any

from gatecell.config.base import within
from gatecell.config.callers import Caller
from gatecell.config.root import Config
from gatecell.config.tools import Tier
from gatecell.config.workspaces import Use
from gatecell.gate import budgets, builtins, files, pinning, taint
from gatecell.gate.arguments import canonical, parse
from gatecell.gate.budgets import Paid
from gatecell.gate.decision import Ask, Passed, Request
from gatecell.gate.limits import lower
from gatecell.gate.refusal import Guardrail, Refusal
from gatecell.gate.scope import require_in_scope
from gatecell.gate.state import RunState, Standing
from gatecell.gate.tool import CompiledTool
from gatecell.outcomes import Outcome
from gatecell.workspace.access import Access

_NOBODY = Caller()
_NO_RUN = RunState()
DISABLED = "This tool is disabled until an operator has reviewed its definition."
_BY_TIER = Ask(Guardrail.TIER, "This tool's effects cannot be undone.")


class Policy:
    """One configuration, compiled. Raises a Mistake, placed from the root of the file."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.tools: dict[str, CompiledTool] = {}
        self.disabled = pinning.disabled(config)
        """The wrapped tools that wait for the operator, each with why. They are not in `tools`."""
        for name in config.tools:
            if name not in self.disabled:
                with within("tools", name):
                    self.tools[name] = CompiledTool(name, config)
        self.sensitive = {name for tool in config.tools.values() for name in tool.sensitive}
        self._allowed = self._lists()
        self._access = {name: Access(caller.paths) for name, caller in config.callers.items()}

    def without(self, tools: Mapping[str, str]) -> "Policy":
        """A policy in which these tools are disabled too, each for the reason given."""
        policy = copy.copy(self)
        policy.disabled = self.disabled | dict(tools)
        policy.tools = {name: tool for name, tool in self.tools.items() if name not in tools}
        policy._allowed = policy._lists()
        return policy

    def _lists(self) -> dict[str, dict[str, CompiledTool]]:
        return {
            name: {tool: self.tools[tool] for tool in caller.tools if tool in self.tools}
            for name, caller in self.config.callers.items()
        }

    def access(self, caller: str) -> Access:
        """For a caller that has tools."""
        return self._access[caller]

    def caller(self, name: str) -> Caller:
        """A key whose name is not under `callers:` has the defaults, and so no tools."""
        return self.config.callers.get(name, _NOBODY)

    def tools_of(self, caller: str) -> dict[str, CompiledTool]:
        return self._allowed.get(caller, {})

    def decide(
        self, request: Request, standing: Standing, paid: Paid = Paid.NOTHING
    ) -> Passed | Refusal:
        """Changes nothing. `paid` says what an earlier decision on this same call has charged."""
        try:
            return self._check(request, standing, paid)
        except Refusal as refusal:
            return refusal.with_traceback(None)

    def _check(self, request: Request, standing: Standing, paid: Paid) -> Passed:
        caller, run = self.caller(request.caller), standing.run
        _require_not_stopped(standing)
        if run:
            budgets.require_open(caller, run, standing.now, paid)

        tool = self.tools_of(request.caller).get(request.tool)
        if tool is None:
            message = DISABLED if request.tool in caller.tools else "This tool is not available."
            raise Refusal(Outcome.BLOCKED, Guardrail.ALLOWLIST, message)
        spec = tool.spec

        arguments = tool.schema.check(parse(request.arguments))
        limits = lower(tool.limits, request.limits) if request.limits else tool.limits

        view = files.view_for(spec.use, standing, request.inputs, self.access(request.caller))
        if view and spec.paths:
            arguments = files.resolve_paths(arguments, spec.paths, view, spec.sensitive)
        builtins.check(spec.builtin, spec.packages, arguments)
        arguments, doubt = tool.validators.check(arguments)
        ask = Ask(Guardrail.VALIDATOR, doubt) if doubt else None
        argv = tool.argv.render(arguments) if tool.argv else None
        grant, scopes = tool.rights(arguments)

        require_in_scope(spec.scope, arguments, run, spec.sensitive)
        if tool.rules:
            seen = _for_rules(standing, paid, spec.price)
            reason = tool.rules.check(arguments, {"name": request.caller}, seen)
            if reason:
                ask = Ask(Guardrail.RULE, f"{doubt} {reason}" if doubt else reason)

        text = canonical(arguments)
        whole = f"{tool.name} {text} {request.limits} {request.inputs.digest}"
        digest = hashlib.sha256(whole.encode()).hexdigest()[:32]
        time, time_set_by = budgets.require_room(caller, standing, tool, digest, paid)
        if time < limits.timeout:
            limits = limits.model_copy(update={"timeout": time})
        else:
            time_set_by = ""

        ask = ask or _by_tier_or_taint(tool, request, arguments, standing, paid)
        asked = request.limits
        return Passed(
            tool,
            arguments,
            text,
            digest,
            argv,
            grant,
            scopes,
            asked,
            limits,
            time_set_by,
            ask,
            view,
        )


def _by_tier_or_taint(
    tool: CompiledTool, request: Request, arguments: dict[str, Any], standing: Standing, paid: Paid
) -> Ask | None:
    if tool.spec.tier is Tier.CONSEQUENTIAL:
        return _BY_TIER
    # A mark that came while the call queued cannot have shaped its arguments, only its files.
    if paid is Paid.ALL and tool.spec.use is Use.NONE:
        return None
    objection = taint.objection(tool, arguments, standing, request.inputs)
    return Ask(Guardrail.TAINT, objection) if objection else None


def _require_not_stopped(standing: Standing) -> None:
    for account in standing.accounts:
        if account.stopped:
            raise Refusal(Outcome.BLOCKED, Guardrail.RUN, account.stopped)


def _for_rules(standing: Standing, paid: Paid, price: float) -> dict[str, Any]:
    """The run without this call's own charges, so that a rule reads alike at every check."""
    run = standing.run or _NO_RUN
    steps = run.spent.get("steps", 0) - (paid is not Paid.NOTHING)
    cost = run.spent.get("cost", 0) - price * (paid is Paid.ALL)
    return {
        "id": run.id,
        "subject": run.subject,
        "scope": run.scope,
        "steps": max(0, int(steps)),
        "cost": max(0.0, round(float(cost), 9)),
        "tainted": bool(taint.holder(standing).marks),
    }
