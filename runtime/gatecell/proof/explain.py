"""One call through the steps of the gate."""

import shlex
from typing import NamedTuple

from gatecell.gate.decision import Passed
from gatecell.gate.policy import Policy
from gatecell.gate.refusal import Guardrail
from gatecell.proof.cases import Call
from gatecell.proof.checking import guards
from gatecell.proof.verdict import Verdict
from gatecell.units import format_duration, format_size

_LIVE = (Guardrail.RATE, Guardrail.IDEMPOTENCY)
"""These depend on what else a server has been sent."""


class Step(NamedTuple):
    guardrail: Guardrail
    result: str
    detail: str


class Explanation(NamedTuple):
    verdict: Verdict
    steps: list[Step]
    given: dict[str, str]
    """What the tool would get; nothing if the call is refused."""


def explain(policy: Policy, call: Call) -> Explanation:
    decision = call.decide(policy)
    verdict, checks = Verdict.of(decision), _checks(policy, call)
    steps, reached = [], True
    for guardrail in Guardrail:
        result, detail = "passed", checks.get(guardrail, "")
        if not reached:
            result, detail = "not reached", ""
        elif guardrail == verdict.guardrail:
            reached = isinstance(decision, Passed)
            result, detail = "asks a person" if reached else "refused", verdict.message
        elif guardrail in _LIVE:
            result = "server only"
        steps.append(Step(guardrail, result, detail))
    return Explanation(verdict, steps, _given(decision) if isinstance(decision, Passed) else {})


def _checks(policy: Policy, call: Call) -> dict[Guardrail, str]:
    caller = call.caller_in(policy)
    checks = {
        Guardrail.RUN: "a new run" if call.run else "no run",
        Guardrail.ALLOWLIST: f"on the list of {caller}",
    }
    if tool := policy.tools_of(caller).get(call.tool):
        checks |= guards(tool.spec)
        checks[Guardrail.BUDGET] = f"one step, at a price of {tool.spec.price:g}"
        checks[Guardrail.TIER] = tool.spec.tier
    of_tool = f"; tool {checks[Guardrail.RATE]}" if Guardrail.RATE in checks else ""
    checks[Guardrail.RATE] = f"caller {policy.caller(caller).rate}{of_tool}"
    return checks


def _given(passed: Passed) -> dict[str, str]:
    limits = passed.limits
    given = {"arguments": passed.text}
    if passed.argv:
        given["argv"] = shlex.join(passed.argv)
    given["grant"] = "; ".join(passed.describe_rights()) or "none"
    given["cell"] = (
        f"profile {passed.tool.profile}, {limits.cpus:g} CPU, {format_size(limits.memory)},"
        f" {format_duration(limits.timeout)}"
    )
    return given
