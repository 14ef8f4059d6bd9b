"""Gets lines to standard error without ever waiting for whoever reads it."""

import os
import select
import stat
import threading
from collections import deque

from gatecell.units import MIB

_MOST_UNREAD = 2 * MIB
_LAST_WORDS = 1.0


class Lines:
    """A line that cannot be written is dropped: that must not fail the code that reports it."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._unwritten = self._turned_away = self._unread = 0
        self._queue: deque[bytes] = deque()
        self._changed = threading.Condition()
        # A file takes a line at once. A pipe or a terminal may stall for good.
        self._direct = stat.S_ISREG(os.fstat(descriptor).st_mode)
        if not self._direct:
            threading.Thread(target=self._pump, name="gatecell-log", daemon=True).start()

    @property
    def dropped(self) -> int:
        return self._unwritten + self._turned_away

    def error(self, line: str) -> None:
        self._add(line, 2 * _MOST_UNREAD)  # Routine lines cannot crowd out the others.

    def info(self, line: str) -> None:
        self._add(line, _MOST_UNREAD)

    debug = info
    warning = exception = critical = error

    def flush(self) -> None:
        """Gives the reader a moment to take what is left."""
        with self._changed:
            self._changed.wait_for(lambda: not self._unread, _LAST_WORDS)

    def _add(self, line: str, most: int) -> None:
        data = f"{line}\n".encode(errors="backslashreplace")
        if self._direct:
            self._write(data)
            return
        with self._changed:
            if self._unread + len(data) > most:
                self._turned_away += 1
            else:
                self._unread += len(data)
                self._queue.append(data)
                self._changed.notify_all()

    def _pump(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue)
                data = b"".join(self._queue)
                self._queue.clear()
            self._write(data)
            with self._changed:
                self._unread -= len(data)
                self._changed.notify_all()

    def _write(self, data: bytes) -> None:
        try:
            while data:
                try:
                    data = data[os.write(self._descriptor, data) :]
                except BlockingIOError:  # Whoever shares a pipe can make it non-blocking.
                    select.select([], [self._descriptor], [])
        except OSError:
            self._unwritten += data.count(b"\n")
