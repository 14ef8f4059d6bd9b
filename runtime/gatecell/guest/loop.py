"""The few lines of an event loop that the guest needs; importing asyncio would slow every cell."""

from __future__ import annotations

import select

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_REST = 0.002


class Loop:
    def __init__(self) -> None:
        self._readers: dict[int, Callable[[], None]] = {}
        self._writers: dict[int, Callable[[], None]] = {}
        self._resting: set[int] = set()

    def add_reader(self, fd: int, callback: Callable[[], None]) -> None:
        self._readers[fd] = callback

    def add_writer(self, fd: int, callback: Callable[[], None]) -> None:
        self._writers[fd] = callback

    def remove_reader(self, fd: int) -> None:
        self._readers.pop(fd, None)

    def remove_writer(self, fd: int) -> None:
        self._writers.pop(fd, None)

    def rest(self, fd: int) -> None:
        """Leave a reader out of the next turn, which then ends within moments."""
        self._resting.add(fd)

    def turn(self) -> None:
        """Wait until something is ready, and serve it."""
        readers = [fd for fd in self._readers if fd not in self._resting]
        timeout = _REST if self._resting else None
        self._resting.clear()
        # The cap on lanes keeps descriptors far below select's limit of 1024.
        readable, writable, _ = select.select(readers, self._writers, (), timeout)
        for ready, callbacks in ((readable, self._readers), (writable, self._writers)):
            for fd in ready:
                if fd in callbacks:
                    callbacks[fd]()
