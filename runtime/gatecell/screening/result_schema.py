"""Holds a tool's standard output to the schema that the operator gave it."""

from collections.abc import Mapping
from typing import Any

from gatecell.gate.arguments.dialect import inlined, validator_of
from gatecell.gate.arguments.text import MAX_DEPTH, MAX_VALUES, decode
from gatecell.gate.arguments.wording import clipped
from gatecell.gate.refusal import Refusal
from gatecell.units import KIB

# A fault under `anyOf` lists all the others, so that of a long result is not looked for.
_EXPLAINED = 64 * KIB


class ResultSchema:
    def __init__(self, schema: Mapping[str, Any]) -> None:
        self._validator = validator_of(inlined(schema))

    def fault(self, stdout: bytes) -> str | None:
        """Says what is wrong in the schema's words alone: even a key of the output is untrusted."""
        try:
            result = decode(stdout.decode())
        except (UnicodeDecodeError, Refusal):
            return (
                "The tool's output is not one JSON value with distinct keys, at most"
                f" {MAX_DEPTH} levels and at most {MAX_VALUES:,} values."
            )
        if self._validator.is_valid(result):
            return None
        if len(stdout) > _EXPLAINED:
            return "The tool's output does not fit its schema."
        place = "/".join(map(str, next(self._validator.iter_errors(result)).schema_path))
        return f"The tool's output does not fit its schema, at {clipped(place, 200)}."
