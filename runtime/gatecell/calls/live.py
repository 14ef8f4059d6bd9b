"""A call while this server works on it."""

import asyncio
import hashlib
import time
from collections.abc import Coroutine
from dataclasses import dataclass, field
from typing import Any

from gatecell.calls import ids
from gatecell.cells import Cell, Place
from gatecell.errors import BadRequest
from gatecell.framing import View
from gatecell.gate.decision import Passed, Request
from gatecell.outcomes import Outcome
from gatecell.telemetry.timeline import PARENT, Phase, Timeline
from gatecell.v1.runtime_pb2 import ExecuteRequest
from gatecell.workspace.history import Draft
from gatecell.workspace.inputs import NO_INPUTS, Inputs
from gatecell.workspace.turns import Turn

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
    timeline: Timeline = field(default_factory=lambda: Timeline(Phase.QUEUE))
    began: float = field(default_factory=time.monotonic)
    """When it arrived, or was approved."""
    passed: Passed | None = None
    """The gate's last word on the call."""
    modified: bool = False
    started: bool = False
    """Whether it was this server that used up its approval."""
    place: Place | None = None
    turn: Turn | None = None
    """Held by a call that may write to its run's workspace, until its end is on record."""
    cell: Cell | None = None
    draft: Draft | None = None
    """The snapshot to commit with its result."""
    seen: View | None = None
    """What screening lets a model see of its output."""
    stopped: Stopped | None = None
    tool_is_running: bool = False
    _waiting: asyncio.Task[Any] | None = field(default=None, init=False)

    @classmethod
    def new(cls, caller: str, asked: ExecuteRequest) -> "LiveCall":
        run = require_label("run_id", asked.run_id)
        key = require_label("idempotency_key", asked.idempotency_key)
        limits = {limit.name: value for limit, value in asked.limits.ListFields()}
        inputs = Inputs.read(asked.files) if asked.files else NO_INPUTS
        return cls(
            ids.new(),
            Request(caller, asked.tool[:_LONGEST_TOOL], asked.arguments, limits, inputs),
            run or None,
            hashlib.sha256(f"{caller}\0{run}\0{key}".encode()).hexdigest() if key else None,
            Timeline(Phase.ADMIT, PARENT.get()),
        )

    def leave_place(self) -> None:
        self.leave_cell()
        if self.turn:
            self.turn.leave()
        self.turn = None

    def leave_cell(self) -> None:
        if self.place:
            self.place.release()
        self.place = self.cell = None

    async def claim_cell(self) -> bool:
        """Gets its turn and a cell, and says whether that took waiting. Raises Stopped."""
        assert self.place is not None
        if self.stopped:
            raise self.stopped
        self.timeline.enter(Phase.QUEUE)
        waited = self.turn is not None and not self.turn.came_at_once
        if self.turn and waited:
            await self._wait_for(self.turn.wait())
        sees_files = self.run and self.passed and self.passed.view
        self.cell = self.place.cell_now((self.request.caller, self.run) if sees_files else None)
        if self.cell:
            return waited
        self.cell = await self._wait_for(self.place.cell())
        return True

    async def _wait_for[T](self, event: Coroutine[Any, Any, T]) -> T:
        self._waiting = waiting = asyncio.create_task(event)
        try:
            await waiting
        except asyncio.CancelledError:
            if not self.stopped:
                raise
        if self.stopped:
            raise self.stopped
        return waiting.result()

    def stop(self, outcome: Outcome, message: str) -> None:
        self.stopped = self.stopped or Stopped(outcome, message)
        if self.cell:
            self.cell.stop()
        elif self._waiting:
            self._waiting.cancel()


def require_label(name: str, text: str, longest: int = _LONGEST_LABEL) -> str:
    if len(text) > longest:
        raise BadRequest(f"{name} is longer than the limit of {longest} characters.")
    if not text.isprintable():
        raise BadRequest(f"{name} holds a control character or a line break.")
    return text
