"""Screens output as it arrives."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

from gatecell.framing import Cover, Hidden, Stream, covered
from gatecell.screening import credentials
from gatecell.screening.detector import AHEAD, BEHIND, Detector
from gatecell.screening.findings import Finding
from gatecell.units import KIB

_UNFINISHED = 2 * KIB
"""Of a line that has not ended, this much is held back: the start of a credential fits in it."""
_LONGEST_CREDENTIAL = 32 * KIB
assert _UNFINISHED >= AHEAD + BEHIND


class Release(NamedTuple):
    """Record `findings` first, and only then pass on `data`."""

    stream: Stream
    findings: Sequence[Finding]
    data: bytes
    """With credentials masked. It may be empty."""


class LiveScreen:
    """Gives the findings of `Screen.check`, however the output is split.

    With `hide_flagged`, live output ends at the first finding: what has gone out cannot be taken
    back, and the result says what may be seen of the rest. `hide_stdout` is for output that can
    be judged only as a whole.
    """

    def __init__(self, *, hide_flagged: bool, hide_stdout: bool) -> None:
        self._hide_flagged, self._hide_stdout = hide_flagged, hide_stdout
        self._hiding = False
        self._lanes: dict[Stream, _Lane] = {}

    def feed(self, stream: Stream, chunk: bytes) -> Release:
        if stream not in self._lanes:
            self._lanes[stream] = _Lane(stream)
        return self._allowed(self._lanes[stream].take(chunk, last=False))

    def unsettled(self, stream: Stream) -> list[Finding]:
        """What more would be found if the stream ended here, for a reader from whom none waits."""
        return self._lanes[stream].unsettled()

    def finish(self) -> list[Release]:
        """What was held back, at the end of the output."""
        return [self._allowed(lane.take(b"", last=True)) for lane in self._lanes.values()]

    def _allowed(self, release: Release) -> Release:
        if self._hiding:
            return release._replace(data=b"")
        if self._hide_flagged and release.findings:
            self._hiding = True
            return release._replace(data=f"{Hidden.INSTRUCTIONS.label}\n".encode())
        if self._hide_stdout and release.stream == "stdout":
            return release._replace(data=b"")
        return release


class _Lane:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._detector = Detector(stream)
        self._size = 0
        self._held = b""
        self._credentials_left = credentials.MOST_CREDENTIALS

    def take(self, chunk: bytes, *, last: bool) -> Release:
        self._size += len(chunk)
        data = self._held + chunk
        whole_lines = len(data) if last else max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        settled = self._size - len(data) + max(whole_lines, len(data) - AHEAD)
        findings = self._detector.read(chunk, settled, last=last)
        ready = max(whole_lines, len(data) - _UNFINISHED)
        if not ready or not self._credentials_left:
            self._held = data[-_UNFINISHED:]
            return Release(self._stream, findings, b"")
        return Release(self._stream, findings, self._masked(data, ready, last=last))

    def unsettled(self) -> list[Finding]:
        return copy.copy(self._detector).read(b"", self._size, last=True) if self._held else []

    def _masked(self, data: bytes, ready: int, *, last: bool) -> bytes:
        """`data[:ready]`, less any credential that may go on. The rest is held."""
        covers = credentials.find(self._stream, data, self._credentials_left)
        if not last:
            ready = min(ready, credentials.undecided_from(data[:ready]))
            unfinished = (one.start for one in covers if ready <= one.end < credentials.TO_THE_END)
            ready = min(ready, next(unfinished, ready))
        covers = [cover for cover in covers if cover.start < ready]
        self._credentials_left -= len(covers)
        if len(data) - ready > _LONGEST_CREDENTIAL:
            covers.append(Cover(self._stream, ready, credentials.TO_THE_END, Hidden.UNCHECKED))
            self._credentials_left = 0
        self._held = data[ready:]
        pieces = covered(data[:ready], covers)
        return b"".join(one.label.encode() if isinstance(one, Hidden) else one for one in pieces)
