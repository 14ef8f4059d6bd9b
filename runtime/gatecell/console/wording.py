"""Times, amounts and outcomes as the pages write them."""

import time
from collections.abc import Callable
from typing import Any

from gatecell.calls.ids import arrival
from gatecell.units import DAY, HOUR, MINUTE, format_size
from gatecell.v1.enums import CHANGE_KIND, OUTCOME

_TONES = {
    "good": "ok approved modified",
    "bad": "failed limit_exceeded error interrupted",
    "refused": "blocked invalid denied over_budget refused",
    "warn": "needs_approval marked stopped alert",
    "busy": "running",
}
_TONE = {word: tone for tone, words in _TONES.items() for word in words.split()}


def tone(outcome: str) -> str:
    return _TONE.get(outcome, "plain")


def duration(seconds: float) -> str:
    for unit, name, least in ((DAY, "d", 2), (HOUR, "h", 1), (MINUTE, "min", 2), (1, "s", 1)):
        if seconds >= least * unit:
            return f"{_short(seconds / unit)} {name}"
    return f"{_short(seconds * 1000)} ms" if seconds > 0 else "0 s"


def ago(seconds: float) -> str:
    for unit, name in ((DAY, "d"), (HOUR, "h"), (MINUTE, "min")):
        if seconds >= unit:
            return f"{seconds // unit:.0f} {name} ago"
    return "just now"


def utc(moment: float, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    return time.strftime(form, time.gmtime(moment))


def amount(value: float, meter: str = "") -> str:
    if meter == "time":
        return duration(value)
    return f"{value:,.2f}" if meter == "cost" else f"{value:,.0f}"


def _short(value: float) -> str:
    return f"{round(value, 1 if value < 10 else 0):g}"


FILTERS: dict[str, Callable[..., Any]] = {
    "tone": tone,
    "duration": duration,
    "ago": ago,
    "utc": utc,
    "amount": amount,
    "size": format_size,
    "arrival": arrival,
    "outcome": lambda number: OUTCOME.get(number, "running"),
    "change": CHANGE_KIND.get,
}
