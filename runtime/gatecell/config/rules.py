"""Rules: conditions on a call under which it is refused, or a person is asked."""

from typing import Literal

from pydantic import Field

from gatecell.config.base import Section


class Rule(Section):
    when: str = Field(min_length=1, max_length=4096)
    """A CEL expression over `args`, `caller`, `run` and `subject`."""
    then: Literal["refuse", "ask"]
    message: str | None = Field(default=None, min_length=1, max_length=500)
    """What the model and the reviewer are told; by default, the expression."""
