"""Field types for sizes, durations and rates."""

from typing import Annotated, NamedTuple

from pydantic import BeforeValidator, Field

from gatecell.units import format_duration, parse_duration, parse_rate, parse_size


class Pace(NamedTuple):
    """At most `calls` in any `period` seconds."""

    calls: int
    period: float

    def __str__(self) -> str:
        return f"{self.calls} per {format_duration(self.period)}"


Size = Annotated[int, BeforeValidator(parse_size), Field(gt=0)]
Duration = Annotated[float, BeforeValidator(parse_duration), Field(gt=0)]
Rate = Annotated[Pace, BeforeValidator(parse_rate)]
