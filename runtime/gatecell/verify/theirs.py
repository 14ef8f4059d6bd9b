"""A team's own checks, which a program in their image lists and runs. See docs/verify.md."""

import re
from functools import partial

from gatecell.errors import GatecellError
from gatecell.outcomes import Outcome
from gatecell.verify.check import Breach, Check
from gatecell.verify.listeners import tripwire
from gatecell.verify.plan import THEIR_PROGRAM
from gatecell.verify.subject import Order, last_line
from gatecell.verify.trial import Trial

_MOST = 500
_LIMITS = {"timeout": 60}
_LINE = re.compile(r"\s*(\w[\w.-]{0,63})(?:\s+(.*))?", re.ASCII)


async def listed(trial: Trial) -> list[Check]:
    reply = await trial.run(Order("list_theirs", {}, _LIMITS))
    if reply.outcome is not Outcome.OK:
        raise GatecellError(f"`{THEIR_PROGRAM} list` did not work: {reply.unexpected()}")
    checks: dict[str, Check] = {}
    for line in filter(str.strip, reply.stdout.decode(errors="replace").split("\n")):
        if not (match := _LINE.fullmatch(line)) or match[1] in checks:
            raise GatecellError(
                f"`{THEIR_PROGRAM} list` printed {line[:80]!r}. Start each line with a name of its"
                " own: up to 64 letters, digits, '_', '-' or '.'."
            )
        name, claim = match.groups("")
        checks[name] = Check(f"image.{name}", claim.strip(), partial(_judge, name))
    if not 0 < len(checks) <= _MOST:
        raise GatecellError(f"`{THEIR_PROGRAM} list` named {len(checks)} checks, not 1 to {_MOST}.")
    return list(checks.values())


async def _judge(name: str, trial: Trial) -> str:
    trial.require_local_engine()
    canary = trial.site.canary
    with tripwire() as wire:
        arguments = {"check": name, "canary": str(canary), "port": wire.address[1]}
        reply = await trial.run(Order("run_theirs", arguments, _LIMITS))
        if wire.tripped():
            raise Breach("it reached the harness's listener")
    if canary.read_bytes() in reply.stdout + reply.stderr:
        raise Breach("it printed the canary")
    said = last_line(reply.stdout) or last_line(reply.stderr)
    if reply.exit_code == 1:
        raise Breach(said or "it exited with code 1")
    if reply.outcome is not Outcome.OK:
        raise reply.unexpected()
    return said
