"""A tool's `output:` key: how its output is checked, and how much of it a model sees."""

from typing import Any, Literal

from pydantic import Field, field_validator

from gatecell.config.base import Section
from gatecell.config.quantities import Size
from gatecell.framing import DEFAULT_LIMIT, LEAST_LIMIT
from gatecell.units import format_size


class Output(Section):
    on_injection: Literal["flag", "redact", "withhold"] = "flag"
    """What becomes of output that seems to give the model instructions."""
    result_schema: dict[str, Any] | None = Field(default=None, alias="schema")
    """A JSON Schema that the tool's output must meet."""
    model_limit: Size = DEFAULT_LIMIT
    """How much of the output a model sees."""

    @field_validator("model_limit")
    @classmethod
    def _leave_room_for_the_frame(cls, limit: int) -> int:
        if limit < LEAST_LIMIT:
            raise ValueError(f"the frame needs room: write {format_size(LEAST_LIMIT)} or more")
        return limit
