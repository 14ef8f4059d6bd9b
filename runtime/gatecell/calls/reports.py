"""What a server notes for telemetry. It reports each call once its end is on disk."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gatecell.config.root import Config
from gatecell.store.calls import CallRow, State
from gatecell.telemetry.metrics import Metrics
from gatecell.telemetry.report import UNKNOWN, Report
from gatecell.telemetry.timeline import Phase, Timeline
from gatecell.v1.calls_pb2 import CallResult
from gatecell.v1.enums import LIMIT, OUTCOME

_AFTER_THE_REPLY = 0.01
_MOST_WAITING = 10_000
"""On a shared store another server may end a call that waits here, and this one never hears."""


class Reports:
    def __init__(self, config: Callable[[], Config]) -> None:
        self.metrics = Metrics()
        self.started = time.monotonic()
        self.console = ""
        """Its URL, once it is served."""
        self.reload_failed = False
        self._config = config
        self._send: Callable[[Report], None] | None = None
        self._active: dict[str, Timeline] = {}
        self._waiting: dict[str, Timeline] = {}
        self._ended: list[tuple[CallRow, CallResult, Timeline | None, float]] = []

    @contextmanager
    def sending(self, send: Callable[[Report], None]) -> Iterator[None]:
        """Reports are held until this begins, so those of recovery at start-up are sent too."""
        self._send = send
        self.flush()
        try:
            yield
        finally:
            self.flush()

    def follow(self, call: str, timeline: Timeline) -> Timeline:
        """The timeline to go on with: for an approved call, the one that it arrived with."""
        if earlier := self._waiting.pop(call, None) or self._active.get(call):
            earlier.enter(Phase.QUEUE)
        self._active[call] = timeline = earlier or timeline
        return timeline

    def paused(self, row: CallRow) -> None:
        """For a call that has not ended, and that this server stops working on for now."""
        if timeline := self._active.pop(row.id, None):
            if row.state == State.WAITING:
                self.metrics.asked()
                timeline.enter(Phase.APPROVAL)
            self._waiting[row.id] = timeline
            if len(self._waiting) > _MOST_WAITING:
                del self._waiting[next(iter(self._waiting))]

    def leave(self, call: str) -> None:
        self._active.pop(call, None)

    def ended(self, row: CallRow, result: CallResult) -> None:
        timeline = self._active.pop(row.id, None) or self._waiting.pop(row.id, None)
        if not self._ended:
            asyncio.get_running_loop().call_later(_AFTER_THE_REPLY, self.flush)
        self._ended.append((row, result, timeline, time.monotonic()))

    def flush(self) -> None:
        if self._send is None:
            return
        ended, self._ended = self._ended, []
        for entry in ended:
            report = self._report(*entry)
            self.metrics.ended(report)
            self._send(report)

    def longest_queued(self) -> float:
        """Seconds for which the first in line has waited for its turn or a cell."""
        now = time.monotonic()
        lasts = (timeline.marks[-1] for timeline in self._active.values())
        return max((now - since for phase, since in lasts if phase is Phase.QUEUE), default=0.0)

    def _report(
        self, row: CallRow, result: CallResult, timeline: Timeline | None, ended: float
    ) -> Report:
        config = self._config()
        return Report(
            row.id,
            row.caller if row.caller in config.callers else UNKNOWN,
            row.tool if row.tool in config.tools else UNKNOWN,
            row.run,
            OUTCOME[result.outcome],
            result.guardrail,
            LIMIT.get(result.limit),
            result.cell_id,
            result.exit_code if result.HasField("exit_code") else None,
            timeline.parent if timeline else None,
            timeline.phases(ended) if timeline else [],
        )
