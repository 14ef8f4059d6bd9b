"""Owns the way from a model's JSON text to the checked arguments that rules and the tool see.

`parse` reads the text strictly, `Schema.check` normalises and validates the result, and
`canonical` writes it out for the tool.
"""

from gatecell.gate.arguments.schema import Schema
from gatecell.gate.arguments.text import MAX_BYTES, MAX_DEPTH, canonical, parse

__all__ = ["MAX_BYTES", "MAX_DEPTH", "Schema", "canonical", "parse"]
