"""Pools, calls, latency and limit hits, as charts."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from starlette.responses import Response

from gatecell.calls.views import activity
from gatecell.calls.views.activity import Interval, percentile
from gatecell.console import charts
from gatecell.console.visit import Visit
from gatecell.console.wording import tone
from gatecell.units import HOUR, MINUTE


class Period(NamedTuple):
    name: str
    intervals: int
    width: float


_PERIODS = {
    "1h": Period("hour", 60, MINUTE),
    "24h": Period("24 hours", 48, 30 * MINUTE),
    "7d": Period("7 days", 42, 4 * HOUR),
}
_GROUPS = {"good": "ok", "refused": "refused", "bad": "failed"}
_CALLS = {name: shade for shade, name in _GROUPS.items()} | {"other": "plain"}
_LATENCY = {"median": "busy", "95th percentile": "warn"}
_LIMITS = {"time": "warn", "memory": "bad", "pids": "refused", "disk": "busy", "erased": "plain"}


async def overview(visit: Visit) -> Response:
    chosen = visit.query("period") if visit.query("period") in _PERIODS else "1h"
    period, parts = _PERIODS[chosen], visit.service.parts
    found = await activity.over(parts, visit.who, period.intervals, period.width)
    calls = {one.start: _grouped(one.outcomes) for one in found.intervals}
    limits = {one.start: one.limits for one in found.intervals}
    latency = {one.start: _latency([one]) for one in found.intervals}
    hit = {
        name: shade for name, shade in _LIMITS.items() if any(name in n for n in limits.values())
    }
    return await visit.page(
        "overview",
        periods=_PERIODS,
        chosen=chosen,
        refresh=min(period.width / 4, 5 * MINUTE),
        found=found,
        totals=sum(calls.values(), Counter[str]()),
        typical=_latency(found.intervals),
        sampled=any(one.stride > 1 for one in found.intervals),
        calls=charts.counts(_CALLS, calls),
        latency=charts.durations(_LATENCY, latency),
        limits=charts.counts(hit, limits),
        pool=parts.pool.status(),
        profiles=parts.policy.config.profiles,
    )


def _grouped(outcomes: Mapping[str, int]) -> Counter[str]:
    groups = Counter[str]()
    for outcome, calls in outcomes.items():
        groups[_GROUPS.get(tone(outcome), "other")] += calls
    return groups


def _latency(intervals: list[Interval]) -> dict[str, float]:
    found = zip(_LATENCY, (percentile(intervals, 50), percentile(intervals, 95)), strict=True)
    return {name: seconds for name, seconds in found if seconds is not None}
