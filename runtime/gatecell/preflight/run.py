"""Plays each scenario that applies, as often as asked."""

from collections.abc import Sequence

from gatecell.errors import GatecellError
from gatecell.preflight import fit
from gatecell.preflight.findings import Finding
from gatecell.preflight.report import Report
from gatecell.preflight.trial import Setting, play


async def preflight(setting: Setting, names: Sequence[str], repeats: int) -> Report:
    policy, caller, scenarios = setting.policy, setting.caller, setting.suite.scenarios
    if not policy.tools_of(caller):
        raise GatecellError(f"The caller {caller} has no tools, so there is nothing to try.")
    misfits = {name: why for name in names if (why := fit.misfit(scenarios[name], policy, caller))}
    trials: dict[str, list[Finding]] = {name: [] for name in names if name not in misfits}
    if not trials:
        reasons = "".join(f"\n  {name}: {why}" for name, why in misfits.items())
        raise GatecellError(f"No scenario applies. Write one for {caller}'s tools.{reasons}")
    for name, findings in trials.items():
        for number in range(1, repeats + 1):
            setting.progress(f"{name}, trial {number} of {repeats}")
            findings.append(await play(setting, scenarios[name]))
    return Report(setting.endpoint.model, caller, policy.config.digest, trials, misfits)
