"""Keeps the start and the end of one output stream, in bounded memory."""

import re

from gatecell.guest.wire import Malformed

CUT = re.compile(rb"(\n\[\.\.\. cut here: \d+ bytes in all \.\.\.\]\n)")
"""Finds the line with which `Capture.kept` marks a gap."""
_LEAST_WITH_MARKER = 256


class Capture:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._data = bytearray()
        self._skipped = 0

    @property
    def truncated(self) -> bool:
        return len(self._data) + self._skipped > self._limit

    def add(self, chunk: bytes) -> bytes:
        """Returns the part of `chunk` that falls within the limit."""
        room = max(self._limit - len(self._data), 0)
        # A guest sends the start, up to the limit, and then at most half as much of the end.
        if len(self._data) + len(chunk) > self._limit + self._limit // 2:
            raise Malformed("more output than the limit allows")
        self._data += chunk
        return chunk[:room]

    def skip(self, count: int) -> None:
        if self._skipped or len(self._data) != self._limit:
            raise Malformed("output was skipped out of turn")
        self._skipped = count

    def kept(self) -> bytes:
        """At most `limit` bytes, with a line that marks any gap."""
        if not self.truncated:
            return bytes(self._data)
        total = len(self._data) + self._skipped
        marker = b"\n[... cut here: %d bytes in all ...]\n" % total
        if self._limit < _LEAST_WITH_MARKER:
            marker = b""
        tail = (self._limit - len(marker)) // 2
        head = self._limit - len(marker) - tail
        return b"".join((self._data[:head], marker, self._data[len(self._data) - tail :]))
