"""The shape of a chart, in percent of its box, so that it fits any width with sharp text."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from gatecell.console.wording import utc
from gatecell.units import DAY

_TICKS = 4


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
    width: float
    levels: list[str]
    """Labels of the vertical axis, from the top down."""
    times: list[tuple[float, str]]

    @property
    def is_empty(self) -> bool:
        return not any(column.words for column in self.columns)


def draw(
    series: Mapping[str, str],
    rows: Mapping[float, Mapping[str, float]],
    spell: Callable[[float], str],
    *,
    stacked: bool,
) -> Chart:
    """`rows` has the values of each interval, by the time at which it starts."""
    starts, width = list(rows), 100 / len(rows)
    peak = max(sum(row.values()) if stacked else max([0, *row.values()]) for row in rows.values())
    top = _round_up(max(peak, 2 if stacked else 0.002) / 2, whole=stacked) * 2
    form = "%b %d %H:%M" if starts[-1] - starts[0] > DAY else "%H:%M"
    columns = [
        Column(
            round(n * width, 3),
            utc(start, form),
            {name: spell(row[name]) for name in series if row.get(name)},
            {name: round(100 * row[name] / top, 3) for name in series if row.get(name)},
        )
        for n, (start, row) in enumerate(rows.items())
    ]
    every = len(columns) // _TICKS
    times = [(column.left, column.when) for column in columns[every // 2 :: every]]
    return Chart(
        series, stacked, columns, round(width, 3), [spell(top), spell(top / 2), "0"], times
    )


def _round_up(value: float, whole: bool) -> float:
    power = 10.0 ** math.floor(math.log10(value))
    steps = (1, 2, 3, 4, 5, 6, 8, 10) if whole and power < 10 else (1, 1.5, 2, 3, 4, 5, 6, 8, 10)
    return next(step * power for step in steps if step * power >= value)
