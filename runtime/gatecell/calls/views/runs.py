"""Runs and their timelines, for those who oversee the whole of a caller."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from gatecell.calls import ids
from gatecell.calls import standing as stored
from gatecell.calls.runs import describe
from gatecell.calls.service import Service
from gatecell.calls.views.pacing import Pace, Page
from gatecell.credentials.keys import Principal
from gatecell.errors import NotFound
from gatecell.gate import budgets
from gatecell.gate.state import METERS
from gatecell.store.transaction import Transaction
from gatecell.store.views import runs
from gatecell.store.views.runs import Step, Used
from gatecell.v1.calls_pb2 import Run

_RUNS, _STEPS = 50, 100
_NEWEST = Used(math.inf, "", "")


class Meter(NamedTuple):
    name: str
    spent: float
    limit: float


@dataclass
class Summary:
    run: Run
    meters: list[Meter]


async def latest(
    service: Service, who: Principal, text: str, after: Used | None
) -> Page[tuple[Used, Summary], Used]:
    """The most recently used runs whose id, caller or subject contains `text`."""
    limits, text = service.oversight.limits(who), text.casefold()

    def step(
        at: Used, size: int, most: int, tx: Transaction
    ) -> tuple[list[tuple[Used, Summary]], Used | None]:
        read, found = runs.used_before(tx, at, size), []
        for run in read:
            if (
                text in f"{run.id}\n{run.caller}\n{run.subject or ''}".casefold()
                and limits.oversees(run.caller)
            ):
                found.append((run, _summary(service, tx, run.caller, run.id)))
                if len(found) == most:
                    return found, run
        return found, read[-1] if len(read) == size else None

    return await Pace(service.parts.store).gather(step, after or _NEWEST, _RUNS)


async def timeline(
    service: Service, who: Principal, caller: str, run: str, before: str
) -> tuple[Summary, Page[Step, str]]:
    """A run that `who` may not see is reported like one that does not exist."""
    if not service.oversight.limits(who).oversees(caller):
        raise NotFound(f"The caller {caller!r} has no run {run!r}.")

    def work(tx: Transaction) -> tuple[Summary, Page[Step, str]]:
        steps = runs.steps(tx, caller, run, before or ids.LAST_ID, _STEPS + 1)
        more = steps[_STEPS - 1].id if steps[_STEPS:] else None
        return _summary(service, tx, caller, run), Page(steps[:_STEPS], more)

    return await service.parts.store.read(work)


def _summary(service: Service, tx: Transaction, caller: str, run: str) -> Summary:
    state, allowed = stored.existing_run(tx, caller, run), service.parts.policy.caller(caller)
    meters = [Meter(m, state.spent.get(m, 0), budgets.limit(allowed, state, m)) for m in METERS]
    return Summary(describe(service.parts, caller, state), meters)
