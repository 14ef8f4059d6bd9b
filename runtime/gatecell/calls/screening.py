"""What stands between a tool's output and the caller: its checks, and its run's mark."""

import asyncio
from collections.abc import Sequence

from gatecell.calls import marks, model_form
from gatecell.calls import standing as stored
from gatecell.calls.feed import Feed
from gatecell.calls.parts import Parts
from gatecell.framing import Stream, View
from gatecell.gate.decision import Passed
from gatecell.outcomes import Outcome
from gatecell.screening import Release
from gatecell.store.calls import CallRow
from gatecell.store.locks import caller_lock
from gatecell.store.transaction import Transaction
from gatecell.units import KIB
from gatecell.v1.calls_pb2 import OUTCOME_OK, CallResult, Finding
from gatecell.v1.enums import WIRE_OUTCOME

_WORTH_A_THREAD = 32 * KIB


async def screen(passed: Passed, result: CallResult) -> View:
    """Adds the findings to the result, and returns what a model may see of it."""
    check, streams = passed.tool.screen.check_all, model_form.streams(result)
    if sum(map(len, streams.values())) < _WORTH_A_THREAD:
        screened = check(streams)
    else:
        screened = await asyncio.to_thread(check, streams)
    result.findings.extend(
        Finding(stream=found.stream, start=found.start, end=found.end, reason=found.reason.value)
        for found in screened.findings
    )
    # The message is for a model even outside its frame, so here the covers are final.
    if covers := [cover for cover in screened.view.covers if cover.stream == "message"]:
        result.message = model_form.starred(streams["message"], covers).decode(errors="replace")
    if screened.fault and result.outcome == OUTCOME_OK:
        result.outcome = WIRE_OUTCOME[Outcome.FAILED]
        result.message = f"{screened.fault} {result.message}".rstrip()
    return screened.view


class LiveOutput:
    """Screens output for a feed, which holds it until any mark that it causes is on disk."""

    def __init__(self, parts: Parts, row: CallRow, passed: Passed, feed: Feed) -> None:
        self._parts, self._row, self._passed, self._feed = parts, row, passed, feed
        self._screen = passed.tool.screen.stream()
        self._source_is_unmarked = bool(marks.sources(passed))
        self._flagged = False

    def add(self, stream: int, chunk: bytes) -> None:
        name: Stream = "stdout" if stream == 1 else "stderr"
        release = self._screen.feed(name, chunk)
        if self._feed.raw and not (self._flagged or release.findings):
            release = release._replace(findings=self._screen.unsettled(name))
        self._release(release, chunk)

    def finish(self) -> None:
        for release in self._screen.finish():
            self._release(release, b"")

    def _release(self, release: Release, raw: bytes) -> None:
        data = raw if self._feed.raw else release.data
        first_finding = bool(release.findings) and not self._flagged
        if first_finding or (data and self._source_is_unmarked):
            self._flagged, self._source_is_unmarked = self._flagged or first_finding, False
            self._mark([finding.reason for finding in release.findings])
        if data:
            self._feed.add(release.stream, data)

    def _mark(self, reasons: Sequence[str]) -> None:
        row = self._row

        def work(tx: Transaction) -> None:
            standing = stored.load(tx, row.caller, row.run)
            marks.before_output(tx, standing, row, self._passed, reasons)
            stored.save(tx, row.caller, standing)

        self._feed.hold_until(self._parts.store.write(work, [caller_lock(row.caller)]))
