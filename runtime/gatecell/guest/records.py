"""Files as one stream of records, into a cell and out of it. No I/O.

A record is a mode (2 bytes), a time (8, signed), a size (8), the lengths of a path and a target
(2 each), then the path, the target and `size` bytes of content. A symbolic link has a target, and
so has a file with several names: going in, the name to link to; coming out, the first of them.
"""

from __future__ import annotations

from . import wire

LONGEST_PATH = 3072
"""With the workspace's own path before it and one more name after, the kernel still takes it."""
LONGEST_TARGET = 4095

KIND = 0o170000
FILE, FOLDER, LINK = 0o100000, 0o040000, 0o120000
# Modes that no file has.
GONE = 0
WITHHELD = 1  # An artifact that is too large to return.

_HEADER = 22
_LATEST = 2**63 - 1


def record(path: bytes, mode: int, mtime: int = 0, size: int = 0, target: bytes = b"") -> bytes:
    """All but the content."""
    time = max(-_LATEST, min(mtime, _LATEST)) % 2**64
    header = mode << 160 | time << 96 | size << 32 | len(path) << 16 | len(target)
    return header.to_bytes(_HEADER, "big") + path + target


class Reader:
    """Cuts a stream into records and content, holding back at most one unfinished record."""

    def __init__(self) -> None:
        self._rest = b""
        self.missing = 0
        """Bytes of the current file that have not come yet."""

    def feed(self, data: bytes) -> list[tuple[bytes, int, int, int, bytes] | memoryview]:
        """The arguments of `record` for each record, each followed by pieces of its content."""
        data = self._rest + data
        found: list[tuple[bytes, int, int, int, bytes] | memoryview] = []
        at = 0
        while at < len(data):
            if self.missing:
                piece = memoryview(data)[at : at + self.missing]
                found.append(piece)
                at += len(piece)
                self.missing -= len(piece)
                continue
            path = at + _HEADER
            if path > len(data):
                break
            header = int.from_bytes(data[at:path], "big")
            target = path + (header >> 16 & 0xFFFF)
            end = target + (header & 0xFFFF)
            if end > len(data):
                break
            mode, size = header >> 160, header >> 32 & 2**64 - 1
            if size and mode & KIND != FILE:
                raise wire.Malformed("content for what is not a file")
            mtime = int.from_bytes(data[at + 2 : at + 10], "big", signed=True)
            found.append((data[path:target], mode, mtime, size, data[target:end]))
            at, self.missing = end, size
        self._rest = data[at:]
        return found

    def finish(self) -> None:
        if self._rest or self.missing:
            raise wire.Malformed("files that end in the middle of one")
