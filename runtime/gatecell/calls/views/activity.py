"""Calls, latency and limit hits over a period. They come from the store, so from every server."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, pairwise

from pydantic_core import from_json

from gatecell.calls import ids
from gatecell.calls.parts import Parts
from gatecell.calls.views import audit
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
    spans = [
        (ids.first_id_at(one.start), ids.first_id_at(one.start + made.width))
        for one in made.intervals
    ]
    if pace.is_remote:
        counts = await pace.read(partial(activity.count_whole, spans=spans))
    else:
        counts = [await _count_in_steps(pace, *span) for span in spans]
    for interval, (first, end), outcomes in zip(made.intervals, spans, counts, strict=True):
        running = Counter(running=sum(first <= call < end for call in under_way))
        interval.outcomes = outcomes + running - Counter(ok=running.total())


async def _count_in_steps(pace: Pace, first: str | None, end: str) -> Counter[str]:
    outcomes = Counter[str]()
    while first:
        step = partial(activity.count, first=first, end=end, size=_CALLS_A_STEP)
        found, first = await pace.read(step)
        outcomes += found
    return outcomes


async def _sample_latency(pace: Pace, made: Activity) -> None:
    first, count = made.intervals[0].start, len(made.intervals)
    edges = await pace.read(
        lambda tx: [*records.firsts_from(tx, first, made.width, count), records.end(tx)]
    )
    spans = [range(*ends) for ends in pairwise(edges)]
    share, ranges = _PROBES // max(1, sum(map(bool, spans))), []
    for interval, span in zip(made.intervals, spans, strict=True):
        # Decisions and results alternate, so an even stride might meet decisions alone.
        interval.stride = math.ceil(len(span) / share) | 1
        probes = span[:: interval.stride]
        ranges += [probes[at : at + _PROBES_A_STEP] for at in range(0, len(probes), _PROBES_A_STEP)]
    for step in [ranges] if pace.is_remote and ranges else [[one] for one in ranges]:
        for record, payload in await pace.read(partial(activity.results, ranges=step)):
            if (latency := from_json(payload).get("latency")) is not None:
                made.intervals[bisect(edges, record) - 1].latencies.append(latency)
