"""The few lines of an event loop that the guest needs; importing asyncio would slow every cell."""

from __future__ import annotations

import select

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class Loop:
    def __init__(self) -> None:
        self._readers: dict[int, Callable[[], None]] = {}
        self._writers: dict[int, Callable[[], None]] = {}

    def add_reader(self, fd: int, callback: Callable[[], None]) -> None:
        self._readers[fd] = callback

    def add_writer(self, fd: int, callback: Callable[[], None]) -> None:
        self._writers[fd] = callback

    def remove_reader(self, fd: int) -> None:
        self._readers.pop(fd, None)

    def remove_writer(self, fd: int) -> None:
        self._writers.pop(fd, None)

    def turn(self) -> None:
        """Wait until something is ready, and serve it."""
        # The cap on lanes keeps descriptors far below select's limit of 1024.
        readable, writable, _ = select.select(self._readers, self._writers, ())
        for ready, callbacks in ((readable, self._readers), (writable, self._writers)):
            for fd in ready:
                if fd in callbacks:
                    callbacks[fd]()
