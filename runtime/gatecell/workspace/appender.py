"""Writes content to the end of a file on this machine. Everything here blocks."""

import errno
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import structlog

from gatecell.errors import Unavailable
from gatecell.units import MIB
from gatecell.workspace.tree import Entry

_log = structlog.get_logger()
_LEFT_FREE = 256 * MIB
"""The database shares the disk. This is well above the level at which all calls are turned away."""


class Appender(ABC):
    """Touches the disk only once there is something to write."""

    def __init__(self, length: int) -> None:
        self.length = self._flushed = self._start = length
        self._fd: int | None = None
        self._buffer = bytearray()

    @property
    def added(self) -> int:
        return self.length - self._start

    def write(self, data: bytes | memoryview) -> None:
        self._buffer += data
        self.length += len(data)
        if len(self._buffer) >= MIB:
            self._flush()

    def rewind(self, length: int) -> None:
        """Takes back what was written past `length`."""
        self.length, self._flushed = length, min(self._flushed, length)
        del self._buffer[length - self._flushed :]

    def sync(self, files: Iterable[Entry]) -> None:
        """Makes what was written durable. `files` says where each lies."""
        if self.added:
            with translated():
                self._persist(files)
            self._start = self.length
        self.abandon()

    def abandon(self) -> None:
        """Gives back the space of whatever `sync` has not kept."""
        fd, self._fd = self._fd, None
        if fd is not None:
            with suppress(OSError):
                if os.fstat(fd).st_size > self._start:
                    os.ftruncate(fd, self._start)
            os.close(fd)

    @abstractmethod
    def _open(self) -> int: ...

    @abstractmethod
    def _persist(self, files: Iterable[Entry]) -> None: ...

    def _whole(self) -> int:
        """The file, holding exactly what was written."""
        fd = self._flush()
        os.ftruncate(fd, self.length)
        return fd

    def _flush(self) -> int:
        with translated():
            if self._fd is None:
                self._fd = self._open()
            disk = os.fstatvfs(self._fd)
            if disk.f_bavail * disk.f_frsize - len(self._buffer) < _LEFT_FREE:
                raise OSError(errno.ENOSPC, "its disk is nearly full")
            while self._buffer:
                written = os.pwrite(self._fd, self._buffer, self._flushed)
                self._flushed += written
                del self._buffer[:written]
        return self._fd


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        _log.error("files were not stored", cause=str(error))
        raise Unavailable(f"The server could not store the files: {error.strerror}.", 5.0) from None
