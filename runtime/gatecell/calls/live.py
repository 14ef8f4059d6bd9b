"""A call while this server works on it."""

import asyncio
import hashlib
import os
import time
from dataclasses import dataclass, field

from gatecell.cells import Cell, Place
from gatecell.errors import BadRequest
from gatecell.gate.decision import Passed, Request
from gatecell.outcomes import Outcome
from gatecell.v1.runtime_pb2 import ExecuteRequest

_LONGEST_LABEL = 256
_LONGEST_TOOL = 80


class Stopped(Exception):
    """Someone ended the call. The message is for the caller."""

    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(message)
        self.outcome = outcome


@dataclass(eq=False)
class LiveCall:
    id: str
    request: Request
    run: str | None = None
    idempotency: str | None = None
    passed: Passed | None = None
    """The gate's last word on the call."""
    modified: bool = False
    place: Place | None = None
    cell: Cell | None = None
    stopped: Stopped | None = None
    tool_is_running: bool = False
    _asking_for_cell: asyncio.Task[Cell] | None = field(default=None, init=False)

    @classmethod
    def new(cls, caller: str, asked: ExecuteRequest) -> "LiveCall":
        run = require_label("run_id", asked.run_id)
        key = require_label("idempotency_key", asked.idempotency_key)
        limits = {limit.name: value for limit, value in asked.limits.ListFields()}
        # An id starts with the time, so that ids sort by age and the index grows at its end.
        return cls(
            f"{time.time_ns() // 1000:013x}{os.urandom(5).hex()}",
            Request(caller, asked.tool[:_LONGEST_TOOL], asked.arguments, limits),
            run or None,
            hashlib.sha256(f"{caller}\0{run}\0{key}".encode()).hexdigest() if key else None,
        )

    def take_place(self, place: Place) -> None:
        self.leave_place()
        self.place = place

    def leave_place(self) -> None:
        if self.place:
            self.place.release()
        self.place = self.cell = None

    async def claim_cell(self) -> bool:
        """Gets a cell, and says whether that took waiting. Raises Stopped."""
        assert self.place is not None
        if self.stopped:
            raise self.stopped
        self.cell = self.place.cell_now()
        if self.cell:
            return False
        self._asking_for_cell = asyncio.create_task(self.place.cell())
        try:
            self.cell = await self._asking_for_cell
        except asyncio.CancelledError:
            if not self.stopped:
                raise
        if self.stopped:
            raise self.stopped
        return True

    def stop(self, outcome: Outcome, message: str) -> None:
        self.stopped = self.stopped or Stopped(outcome, message)
        if self.cell:
            self.cell.stop()
        elif self._asking_for_cell:
            self._asking_for_cell.cancel()


def require_label(name: str, text: str, longest: int = _LONGEST_LABEL) -> str:
    if len(text) > longest:
        raise BadRequest(f"{name} is longer than the limit of {longest} characters.")
    if not text.isprintable():
        raise BadRequest(f"{name} holds a control character or a line break.")
    return text
