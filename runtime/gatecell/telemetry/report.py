"""All that telemetry may know of a call that has ended."""

from typing import NamedTuple

from gatecell.outcomes import Outcome
from gatecell.telemetry.timeline import Parent, Phase

UNKNOWN = "(unknown)"
"""Stands for a caller or tool that the config does not name. No real name has brackets."""


class Report(NamedTuple):
    call: str
    caller: str
    tool: str
    run: str | None
    outcome: Outcome
    guardrail: str
    limit: str | None
    cell: str
    """Empty unless the tool ran."""
    exit_code: int | None
    parent: Parent | None
    phases: list[tuple[Phase, float, float]]
    """Empty if this process saw nothing of the call but its end."""
