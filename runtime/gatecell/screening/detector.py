"""Finds the passages of one stream that read like instructions.

The stream is cut into tiles at fixed offsets, and each is judged with the text just before it.
More text never undoes a verdict, which gives two things. A block of tiles that is clean as a whole
needs no closer look. And a finding is placed at the first byte that settles it, which is the same
byte however the stream arrives.
"""

import re
from bisect import bisect_left

from gatecell.framing import Stream
from gatecell.screening.disguises import judge
from gatecell.screening.findings import MOST_FINDINGS, Finding, Reason

_TILE = 512
_BEFORE = 256
_BLOCK = 8 * _TILE
AHEAD = 256
"""A finding runs on to the end of its line, but no farther than this."""
BEHIND = _TILE + _BEFORE
"""A finding starts at most this far before the text that was not yet read."""

# Stands before and after the stream, so that its first and last words have an edge.
_MARGIN = b"    \n"
_REST_OF_LINE = re.compile(rb"[^\r\n]{0,%d}" % AHEAD)


def detect(stream: Stream, data: bytes) -> list[Finding]:
    """The findings in a stream that is all there."""
    if not data or (len(data) <= _TILE and not judge(_MARGIN + data + _MARGIN)):
        return []
    return Detector(stream).read(data, len(data), last=True)


class Detector:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._text = _MARGIN
        self._origin = -len(
            _MARGIN
        )  # The offset in the stream of `_text`, which is all that counts.
        self._read = 0
        self._count = 0

    def read(self, more: bytes, until: int, *, last: bool = False) -> list[Finding]:
        """Takes the next bytes, and gives the new findings that are settled by offset `until`.

        Unless these are the `last`, `until` ends a line or has `AHEAD` more bytes after it.
        """
        if self._count == MOST_FINDINGS:
            return []
        self._text += more + _MARGIN if last else more
        size, until = until, until + len(_MARGIN) * last
        findings = []
        while self._count < MOST_FINDINGS and (found := self._next(until)):
            start, end, reason = found
            self._count += 1
            reason = Reason.TOO_MANY if self._count == MOST_FINDINGS else reason
            findings.append(Finding(self._stream, start, min(end, size) if last else end, reason))
        self._forget(self._reach())
        return findings

    def _next(self, until: int) -> tuple[int, int, Reason] | None:
        while self._read < until:
            block_end = min(until, self._read - self._read % _BLOCK + _BLOCK)
            if not self._judge(self._reach(), block_end):
                self._read = block_end
            while self._read < block_end:
                tile_end = min(block_end, self._read - self._read % _TILE + _TILE)
                if self._judge(self._reach(), tile_end):
                    return self._place(tile_end)
                self._read = tile_end
        return None

    def _place(self, tile_end: int) -> tuple[int, int, Reason]:
        """Narrows a tile's verdict to the shortest passage, and goes on after that line."""
        reach = self._reach()
        ends = range(self._read + 1, tile_end + 1)
        end = ends[bisect_left(ends, True, hi=len(ends) - 1, key=lambda at: self._fits(reach, at))]
        starts = range(reach, end)
        start = starts[bisect_left(starts, True, lo=1, key=lambda at: not self._fits(at, end)) - 1]
        reason = self._judge(start, end)
        rest = _REST_OF_LINE.match(self._text, end - 1 - self._origin)
        assert reason
        assert rest
        # The edge before the first word is no part of the passage.
        start += self._text[start - self._origin] in b" \r\n"
        line_end = self._origin + rest.end()
        self._read = max(end, line_end)
        self._forget(self._read - 1)
        return max(start, 0), line_end, reason

    def _reach(self) -> int:
        return max(self._origin, self._read - self._read % _TILE - _BEFORE)

    def _forget(self, offset: int) -> None:
        self._text, self._origin = self._text[offset - self._origin :], offset

    def _judge(self, start: int, end: int) -> Reason | None:
        return judge(self._text[start - self._origin : end - self._origin])

    def _fits(self, start: int, end: int) -> bool:
        return self._judge(start, end) is not None
