"""Learns from inotify what the tool wrote.

Sizes and times do not show a write through mmap, but a file must be opened for writing before it
can be mapped so. Watches are shared by all cells of one user and can run out; the watch is then
`blind`, and every file counts as written.
"""

from __future__ import annotations

import os
import sys

from . import kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .loop import Loop

_MODIFY, _ATTRIB, _CLOSE_WRITE, _OVERFLOW = 0x2, 0x4, 0x8, 0x4000
_NAMES = 0x40 | 0x80 | 0x100 | 0x200  # Moved away, moved here, made, removed.
_IN_PLACE = _MODIFY | _ATTRIB | _CLOSE_WRITE
_EVENT = 16


class Watch:
    def __init__(self, known: dict[bytes, tuple[int, ...]]) -> None:
        """Only paths in `known` are noted, which bounds the memory that a tool can cost."""
        self.fd = kernel.libc("inotify_init1", os.O_NONBLOCK | os.O_CLOEXEC)
        self._known = known
        self._folders: dict[int, bytes] = {}
        self._incomplete = self.fd < 0
        self.reset()

    def add(self, place: bytes, folder: bytes) -> None:
        """Watches the folder at `place`, whose path in the workspace is `folder`."""
        number = kernel.libc("inotify_add_watch", self.fd, place, _IN_PLACE | _NAMES)
        self._incomplete |= number == -1
        self._folders[number] = folder + b"/" if folder else b""

    def reset(self) -> None:
        """Forgets what has happened so far."""
        while self._take():
            pass
        self.blind = self._incomplete
        self.written: set[bytes] = set()
        self.reshaped = False
        """Whether anything happened but to the known files in `written`."""

    def follow(self, loop: Loop) -> None:
        """Reads while the tool runs, since the kernel's queue is short."""

        def read() -> None:
            self.read()
            loop.rest(self.fd)

        if self.fd >= 0:
            loop.add_reader(self.fd, read)

    def read(self) -> bool:
        """Notes some events, and says whether there were any."""
        events, at = self._take(), 0
        while at < len(events):
            number, mask, _, length = (
                int.from_bytes(events[field : field + 4], sys.byteorder)
                for field in range(at, at + _EVENT, 4)
            )
            name = events[at + _EVENT : at + _EVENT + length].rstrip(b"\0")
            at += _EVENT + length
            path = self._folders.get(number, b"/") + name
            if mask & _IN_PLACE and path in self._known:
                self.written.add(path)
            self.reshaped |= bool(mask & ~_IN_PLACE) or path not in self._known
            self.blind |= bool(mask & _OVERFLOW)
        return bool(events)

    def _take(self) -> bytes:
        try:
            return os.read(self.fd, 256 * 1024) if self.fd >= 0 else b""
        except BlockingIOError:
            return b""
