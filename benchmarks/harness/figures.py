"""What a benchmark is given, and what it gives back."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    quick: bool = False
    humaneval: Path | None = None

    def count(self, full: int) -> int:
        """How many rounds or samples to take, given how many a full run takes."""
        return math.ceil(full / 4) if self.quick else full


@dataclass(frozen=True)
class Figure:
    """One measurement. A ratio is a figure whose unit is "x"."""

    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool | None:
        """None if there is no target."""
        if self.at_least is not None:
            return self.value >= self.at_least
        return None if self.at_most is None else self.value <= self.at_most


class Skipped(Exception):
    """The benchmark cannot run here, for the reason given."""


class WrongOutput(Exception):
    """What was being timed did not do its job, so its time means nothing."""


def percentile(samples: Iterable[float], percent: float) -> float:
    """The least sample that at least `percent` of the samples do not exceed."""
    ordered = sorted(samples)
    return ordered[math.ceil(len(ordered) * percent / 100) - 1]
