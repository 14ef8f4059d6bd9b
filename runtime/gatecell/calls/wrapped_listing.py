"""Reads the tools that a wrapped server lists, and compares one with its pin."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

from pydantic_core import from_json

from gatecell.config.pins import Definition
from gatecell.units import KIB

LONGEST_DEFINITION = 64 * KIB
_MOST_TOOLS = 10_000


@lru_cache(maxsize=32)
def definitions(listing: bytes) -> Mapping[str, Definition]:
    """By name. One that is malformed, too long or listed twice counts as not listed."""
    found = []
    for line in listing.split(b"\n", _MOST_TOOLS)[:_MOST_TOOLS]:
        if len(line) <= LONGEST_DEFINITION:
            with suppress(ValueError):
                found.append(Definition.model_validate(from_json(line, allow_inf_nan=False)))
    times = Counter(definition.name for definition in found)
    return {definition.name: definition for definition in found if times[definition.name] == 1}


def difference(listed: Definition | None, pinned: str) -> str | None:
    """Why a tool is not the one whose digest is `pinned`, if it is not."""
    if listed is None:
        return "its server lists no usable tool of that name"
    return None if listed.digest == pinned else "its definition differs from the pin"
