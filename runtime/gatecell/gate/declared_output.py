"""Holds a wrapped tool's structured content to the output schema in its pin."""

from collections.abc import Mapping
from typing import Any

from gatecell.gate.arguments.dialect import inlined, validator_of
from gatecell.gate.arguments.text import MAX_BYTES, MAX_DEPTH, MAX_VALUES, decode
from gatecell.gate.refusal import Refusal
from gatecell.units import format_size


class DeclaredOutput:
    def __init__(self, schema: Mapping[str, Any]) -> None:
        # To servers `format` is a note: pydantic calls a time with no zone a `date-time`.
        self._validator = validator_of(inlined(schema), formats=False)

    def fault(self, structured: bytes) -> str | None:
        """Quotes nothing, since a result's message is not screened."""
        if not structured:
            return "Its result lacks the structured content that its output schema promises."
        try:
            value = decode(structured.decode())
        except (UnicodeDecodeError, Refusal):
            return (
                "Its result could not be checked against its output schema: it must be JSON of at"
                f" most {format_size(MAX_BYTES)}, {MAX_DEPTH} levels and {MAX_VALUES:,} values."
            )
        fits = self._validator.is_valid(value)
        return None if fits else "Its result does not fit its output schema."
