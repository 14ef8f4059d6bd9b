"""Callers: the tools, rates and budgets of each agent."""

from typing import Self

from pydantic import Field, model_validator

from gatecell.config.base import Mistake, Name, Section
from gatecell.config.quantities import Duration, Pace, Rate
from gatecell.config.workspaces import Paths
from gatecell.units import HOUR, MINUTE


class Budget(Section):
    """What one run may use. The defaults hold a full day of an agent's work."""

    steps: int = Field(default=5000, ge=1)
    """Calls that the gate lets through or puts before a person."""
    time: Duration = 8 * HOUR
    """The time for which tools run."""
    cost: float = Field(default=250.0, ge=0)
    """Tools' prices, and the costs that the caller reports."""
    refusals: int = Field(default=250, ge=1)
    """Calls that were refused or denied."""
    retries: int = Field(default=10, ge=1)
    """Failures of one tool since its last success."""
    repeats: int = Field(default=3, ge=2)
    """Identical calls in a row with the same result."""


class Ceiling(Section):
    """The most that renewals can give one run. A key left out is ten times the budget."""

    steps: int | None = Field(default=None, ge=1)
    """Calls that the gate lets through or puts before a person."""
    time: Duration | None = None
    """The time for which tools run."""
    cost: float | None = Field(default=None, ge=0)
    """Tools' prices, and the costs that the caller reports."""
    refusals: int | None = Field(default=None, ge=1)
    """Calls that were refused or denied."""


class Hourly(Section):
    """What all of a caller's calls together may use in an hour."""

    steps: int = Field(default=50_000, ge=1)
    """Calls that the gate lets through or puts before a person."""
    time: Duration | None = None
    """The time for which tools run."""
    cost: float | None = Field(default=None, ge=0)
    """Tools' prices, and the costs that the caller reports."""


class Caller(Section):
    tools: tuple[Name, ...] = ()
    """The tools that it may see and call."""
    rate: Rate = Pace(1200, MINUTE)
    """For all its calls, refused ones included."""
    subject_rate: Rate | None = None
    """For the calls made for one end user."""
    budget: Budget = Budget()
    """What one run may use."""
    ceiling: Ceiling = Ceiling()
    """The most that renewals can give one run."""
    hourly: Hourly = Hourly()
    """What all its calls together may use in an hour."""
    paths: Paths = Paths()
    """Which files its tools may see and change."""

    @model_validator(mode="after")
    def _ceiling_is_above_the_budget(self) -> Self:
        for name, ceiling in self.ceiling:
            if ceiling is not None and ceiling < (budget := getattr(self.budget, name)):
                raise Mistake(f"raise it to at least the budget's {budget:g}", "ceiling", name)
        return self
