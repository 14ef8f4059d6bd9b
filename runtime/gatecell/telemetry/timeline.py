"""When a call entered each of its phases, and whose trace it belongs to."""

import re
import time
from contextvars import ContextVar
from enum import StrEnum
from typing import NamedTuple

_TRACEPARENT = re.compile(r"00-(?!0{32})([0-9a-f]{32})-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")


class Phase(StrEnum):
    ADMIT = "admit"
    """The gate, and the commit of its decision."""
    APPROVAL = "approval"
    QUEUE = "queue"
    """For its run's turn and for a cell."""
    LOAD = "load"
    RUN = "run"
    SCREEN = "screen"
    """Taking in its changed files, and checking its output."""
    RECORD = "record"


class Parent(NamedTuple):
    """The caller's W3C trace context, as it was sent."""

    traceparent: str
    tracestate: str = ""

    @property
    def trace_id(self) -> str | None:
        found = _TRACEPARENT.fullmatch(self.traceparent)
        return found[1] if found else None


PARENT: ContextVar[Parent | None] = ContextVar("parent", default=None)
"""Set by a front door for the request that it is serving."""


class Timeline:
    """A phase lasts until the next begins. Times are those of `time.monotonic`."""

    __slots__ = ("marks", "parent")

    def __init__(self, first: Phase, parent: Parent | None = None) -> None:
        self.marks = [(first, time.monotonic())]
        self.parent = parent

    @property
    def phase(self) -> Phase:
        return self.marks[-1][0]

    def enter(self, phase: Phase) -> None:
        if phase is not self.marks[-1][0]:
            self.marks.append((phase, time.monotonic()))

    def phases(self, ended: float) -> list[tuple[Phase, float, float]]:
        """Each with its start and its end."""
        ends = [at for _, at in self.marks[1:]] + [ended]
        return [(phase, at, end) for (phase, at), end in zip(self.marks, ends, strict=True)]
