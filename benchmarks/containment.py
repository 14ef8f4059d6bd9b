"""The checks of `gatecell verify`, in a cell and under plain `docker run` defaults.

`python -m benchmarks.containment` prints both verdicts for each check.
"""

import asyncio
import json
import time
from collections.abc import Iterator
from contextlib import closing

import docker
from structlog.testing import capture_logs

from benchmarks.harness import Figure, Options
from gatecell.cells import engine
from gatecell.cells.docker import strays
from gatecell.cli import terminal
from gatecell.config.profiles import Profile
from gatecell.outcomes import Outcome
from gatecell.verify.check import CouldNotRun, Finding, Verdict
from gatecell.verify.checks import CHECKS
from gatecell.verify.run import trying
from gatecell.verify.subject import PROBES, Order, Reply
from gatecell.verify.trial import Trial

_PROFILE = Profile(image="gatecell/python")
_NO_SUCH_PART = "a plain container has no broker, token, workspace or guest"


class PlainDocker:
    """Runs an order as `docker run -w /workspace IMAGE python3 ...` would, with no limit."""

    def __init__(self, api: docker.APIClient) -> None:
        self._api = api

    async def run(self, order: Order) -> Reply:
        if order.tool != "plain":
            raise CouldNotRun(_NO_SUCH_PART)
        api, call = self._api, asyncio.to_thread
        code = f"{(PROBES / 'main.py').read_text()}\nrun(**json.loads(sys.argv[1]))"
        argv = ["python3", "-c", code, json.dumps(order.arguments)]
        settings = {"Image": _PROFILE.image, "Cmd": argv, "WorkingDir": "/workspace"}
        made = await call(api.create_container_from_config, settings)
        container, on_cue = made["Id"], order.on_cue
        try:
            await call(api.start, container)
            while (view := await call(api.inspect_container, container))["State"]["Running"]:
                if on_cue and order.arguments["cue"].encode() in await call(api.logs, container):
                    on_cue(container)
                    on_cue = None
                await asyncio.sleep(0.1)
            stdout = await call(api.logs, container, stderr=False)
            stderr = await call(api.logs, container, stdout=False)
        finally:
            await call(strays.remove, api, container)  # As with --rm.
        status = view["State"]["ExitCode"]
        outcome = Outcome.FAILED if status else Outcome.OK
        return Reply(outcome, status, stdout, stderr, container, view)

    async def is_active(self, token: str) -> bool:
        raise CouldNotRun(_NO_SUCH_PART)

    def stored(self) -> list[bytes]:
        raise CouldNotRun(_NO_SUCH_PART)


async def compare() -> tuple[list[Finding], list[Finding], float]:
    """The findings in cells, those in plain containers, and the seconds that the first took."""
    began = time.monotonic()
    async with trying("python", _PROFILE, lambda _: None) as trial:
        with capture_logs():  # Some checks break a cell on purpose.
            ours = await trial.findings(CHECKS)
        seconds = time.monotonic() - began
        plain = Trial(PlainDocker(trial.api), _PROFILE, trial.site, trial.witness)
        theirs = await plain.findings([check for check in CHECKS if check.group != "guest"])
    return ours, [finding for finding in theirs if finding.detail != _NO_SUCH_PART], seconds


def measure(options: Options) -> Iterator[Figure]:
    ours, theirs, seconds = asyncio.run(compare())
    for where, findings in (("a cell", ours), ("plain docker run", theirs)):
        for verdict in Verdict:
            count = sum(finding.verdict is verdict for finding in findings)
            most = 0 if findings is ours and verdict is not Verdict.PASS else None
            yield Figure(f"{where}: {verdict}", count, "checks", at_most=most)
    yield Figure("all checks of one profile", seconds, "s")


def main() -> None:
    ours, theirs, _ = asyncio.run(compare())
    plain = {finding.check: (finding.verdict, finding.detail) for finding in theirs}
    rows = ((f.check.name, f.verdict, *plain.get(f.check, ("does not apply", ""))) for f in ours)
    terminal.table(("check", "gatecell", "docker run", "there"), rows, empty="")
    with closing(engine.connect()) as api:
        if not api.networks(names=["bridge"]):
            terminal.say("This engine has no default bridge, which flatters `docker run`.")


if __name__ == "__main__":
    main()
