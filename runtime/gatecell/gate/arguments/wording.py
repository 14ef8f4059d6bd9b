"""Puts a model's text into a message: bounded, and with nothing in it that a terminal obeys."""

from collections.abc import Iterable

from gatecell.gate.refusal import Guardrail, Refusal
from gatecell.outcomes import Outcome

MAX_MESSAGE = 1000


def clipped(text: str, length: int = MAX_MESSAGE) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def quoted(text: str) -> str:
    return repr(clipped(text, 60))


def listed(names: Iterable[str]) -> str:
    return clipped(", ".join(names), 400) or "none"


def invalid(message: str) -> Refusal:
    return Refusal(Outcome.INVALID, Guardrail.SCHEMA, clipped(message))


def blocked(message: str) -> Refusal:
    return Refusal(Outcome.BLOCKED, Guardrail.VALIDATOR, clipped(message))
