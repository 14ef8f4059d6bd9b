"""Calls, latency and limit hits over a period. They come from the store, so from every server."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, pairwise

from pydantic_core import from_json

from gatecell.calls.parts import Parts
from gatecell.calls.views import audit, clock
from gatecell.calls.views.pacing import Pace
from gatecell.credentials.keys import Principal
from gatecell.outcomes import Outcome
from gatecell.store.audit.reading import Filter
from gatecell.store.views import activity, records

_CALLS_A_STEP, _PROBES_A_STEP = 8000, 400
_PROBES = 6000
"""How many records are read for latency, shared between the intervals that have any."""
MOST_LIMIT_HITS = 1000


@dataclass
class Interval:
    start: float
    outcomes: Counter[str] = field(default_factory=Counter)
    limits: Counter[str] = field(default_factory=Counter)
    latencies: list[float] = field(default_factory=list)
    stride: int = 1
    """How many calls each of the latencies stands for."""


@dataclass
class Activity:
    intervals: list[Interval]
    width: float
    hits: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By tool and limit."""
    hits_since: float | None = None
    """Set if there are too many for earlier ones to have been counted."""


async def over(parts: Parts, who: Principal, count: int, width: float) -> Activity:
    """The last `count` intervals of `width` seconds, of which the last is under way."""
    audit.require_admin(who)
    pace = Pace(parts.store)
    now = await pace.read(lambda tx: tx.now)
    first = (now // width - count + 1) * width
    made = Activity([Interval(first + n * width) for n in range(count)], width)
    await _count_calls(pace, made)
    await _sample_latency(pace, made)
    only = Filter(outcome=Outcome.LIMIT_EXCEEDED, since=first)
    hits = await audit.search(parts, who, only, MOST_LIMIT_HITS)
    made.hits_since = hits.reached
    for hit in hits.records:
        limit = hit["details"].get("limit") or "erased"
        made.intervals[min(int((hit["time"] - first) // width), count - 1)].limits[limit] += 1
        made.hits[hit["tool"], limit] += 1
    return made


def percentile(intervals: Sequence[Interval], percent: float) -> float | None:
    weighed = sorted((time, one.stride) for one in intervals for time in one.latencies)
    if not weighed:
        return None
    reached = list(accumulate(weight for _, weight in weighed))
    wanted = reached[-1] * percent / 100
    return next(time for (time, _), calls in zip(weighed, reached, strict=True) if calls >= wanted)


async def _count_calls(pace: Pace, made: Activity) -> None:
    under_way = await pace.read(activity.under_way)
    for interval in made.intervals:
        first, end = (clock.first_id_at(interval.start + part) for part in (0, made.width))
        at: str | None = first
        while at:
            step = partial(activity.count, first=at, end=end, size=_CALLS_A_STEP)
            found, at = await pace.read(step)
            interval.outcomes += found
        if running := sum(first <= call < end for call in under_way):
            interval.outcomes -= Counter(ok=running)
            interval.outcomes["running"] = running


async def _sample_latency(pace: Pace, made: Activity) -> None:
    starts = [await pace.read(partial(records.first_at, moment=i.start)) for i in made.intervals]
    spans = [range(*ends) for ends in pairwise([*starts, await pace.read(records.end)])]
    share = _PROBES // max(1, sum(map(bool, spans)))
    for interval, span in zip(made.intervals, spans, strict=True):
        # Decisions and results alternate, so an even stride might meet decisions alone.
        interval.stride = math.ceil(len(span) / share) | 1
        probes = span[:: interval.stride]
        for at in range(0, len(probes), _PROBES_A_STEP):
            ids = probes[at : at + _PROBES_A_STEP]
            for payload in await pace.read(partial(activity.results, ids=ids)):
                if (latency := from_json(payload).get("latency")) is not None:
                    interval.latencies.append(latency)
