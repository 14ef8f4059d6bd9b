"""The shape of a chart, in percent of its box, so that it fits any width with sharp text."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from gatecell.console.wording import amount, duration, utc
from gatecell.units import DAY

Rows = Mapping[float, Mapping[str, float]]
"""The values of each interval, by the time at which it starts."""
_TICKS = 3


class Column(NamedTuple):
    """One interval."""

    left: float
    when: str
    words: dict[str, str]
    """By series, written out. Empty if nothing happened."""
    heights: dict[str, float]


@dataclass
class Chart:
    series: Mapping[str, str]
    """The tone of each, by name."""
    stacked: bool
    columns: list[Column]
    levels: list[str]
    """Labels of the vertical axis, from the top down."""

    @property
    def width(self) -> float:
        return round(100 / len(self.columns), 3)

    @property
    def labelled(self) -> list[Column]:
        every = len(self.columns) // _TICKS
        return self.columns[every // 2 :: every]

    @property
    def is_empty(self) -> bool:
        return not any(column.words for column in self.columns)


def counts(series: Mapping[str, str], rows: Rows) -> Chart:
    """Stacked bars."""
    half = max(2, *(sum(row.values()) for row in rows.values())) / 2
    power = 10 ** math.floor(math.log10(half))
    half = next(step * power for step in (1, 2, 3, 4, 5, 6, 8, 10) if step * power >= half)
    columns = _columns(series, rows, amount, lambda count: 50 * count / half)
    return Chart(series, True, columns, [amount(2 * half), amount(half), "0"])


def durations(series: Mapping[str, str], rows: Rows) -> Chart:
    """Lines, on a scale of powers of ten, so that one slow call does not flatten the rest."""
    powers = [math.log10(value) for row in rows.values() for value in row.values() if value]
    low = math.floor(min(powers, default=0))
    high = max(low + 1, math.ceil(max(powers, default=0)))
    columns = _columns(series, rows, duration, lambda s: 100 * (math.log10(s) - low) / (high - low))
    return Chart(series, False, columns, [duration(10.0**n) for n in range(high, low - 1, -1)])


def _columns(
    series: Mapping[str, str],
    rows: Rows,
    spell: Callable[[float], str],
    height: Callable[[float], float],
) -> list[Column]:
    form = "%b %d %H:%M" if max(rows) - min(rows) > DAY else "%H:%M"
    return [
        Column(
            round(100 * n / len(rows), 3),
            utc(start, form),
            {name: spell(row[name]) for name in series if row.get(name)},
            {name: round(height(row[name]), 3) for name in series if row.get(name)},
        )
        for n, (start, row) in enumerate(rows.items())
    ]
