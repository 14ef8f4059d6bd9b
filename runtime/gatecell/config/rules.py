"""Rules: conditions on a call under which it is refused, or a person is asked."""

import unicodedata
from typing import Literal

from pydantic import Field, field_validator

from gatecell.config.base import Section


class Rule(Section):
    when: str = Field(min_length=1, max_length=4096)
    """A CEL expression over `args`, `caller`, `run` and `subject`."""
    then: Literal["refuse", "ask"]
    """Whether a call that meets the condition is refused or waits for a person."""
    message: str | None = Field(default=None, min_length=1, max_length=500)
    """What the model and the reviewer are told; by default, the expression."""

    @field_validator("when")
    @classmethod
    def _has_whole_letters(cls, when: str) -> str:
        if not unicodedata.is_normalized("NFC", when):
            raise ValueError(
                "an accent here is saved apart from its letter, so it would not equal the same"
                " word from a model: retype it, or spell it out like e\\u0301 if that is meant"
            )
        return when
