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
    time: Duration = 8 * HOUR
    cost: float = Field(default=250.0, ge=0)
    refusals: int = Field(default=250, ge=1)
    retries: int = Field(default=10, ge=1)
    repeats: int = Field(default=3, ge=2)


class Ceiling(Section):
    """The most that renewals can give one run. A key left out is ten times the budget."""

    steps: int | None = Field(default=None, ge=1)
    time: Duration | None = None
    cost: float | None = Field(default=None, ge=0)
    refusals: int | None = Field(default=None, ge=1)


class Hourly(Section):
    """What all of a caller's calls together may use in an hour."""

    steps: int = Field(default=50_000, ge=1)
    time: Duration | None = None
    cost: float | None = Field(default=None, ge=0)


class Caller(Section):
    tools: tuple[Name, ...] = ()
    rate: Rate = Pace(1200, MINUTE)
    subject_rate: Rate | None = None
    budget: Budget = Budget()
    ceiling: Ceiling = Ceiling()
    hourly: Hourly = Hourly()
    paths: Paths = Paths()

    @model_validator(mode="after")
    def _ceiling_is_above_the_budget(self) -> Self:
        for name, ceiling in self.ceiling:
            if ceiling is not None and ceiling < (budget := getattr(self.budget, name)):
                raise Mistake(f"raise it to at least the budget's {budget:g}", "ceiling", name)
        return self
