"""Content on disk. Each run appends to one pack, so one sync makes any number of files durable.

Only the run whose turn it is writes to its pack, and only past the length that the store has on
record. What a snapshot names is never written again. Everything here blocks.
"""

import errno
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import structlog

from gatecell.errors import GatecellError, Unavailable
from gatecell.units import KIB, MIB
from gatecell.workspace.tree import Entry

_log = structlog.get_logger()
FOLDER = "workspaces"
"""In the state folder."""
CHUNK = 512 * KIB
_LEFT_FREE = 256 * MIB
"""The database shares the disk. This is well above the level at which all calls are turned away."""


class Packs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @staticmethod
    def new_number() -> int:
        return secrets.randbits(62) + 1

    def appending(self, pack: int, length: int) -> "Appender":
        return Appender(self._path(pack), length)

    def read(self, entry: Entry) -> Iterator[bytes]:
        """A file's content, in chunks."""
        with closing(self.reader()) as reader:
            yield from reader.read(entry)

    def reader(self) -> "Reader":
        """For many files. It must be closed."""
        return Reader(self._path)

    def present(self) -> set[int]:
        return {int(path.stem, 16) for path in self._folder.glob("[0-9a-f]" * 16 + ".pack")}

    def remove(self, packs: set[int]) -> None:
        for pack in packs:
            Path(self._path(pack)).unlink(missing_ok=True)

    def _path(self, pack: int) -> str:
        return f"{self._folder}/{pack:016x}.pack"


class Reader:
    """Files that were stored together are mostly read together, so one read serves many.

    What it reads ahead may not be committed yet, so it serves snapshots that are older than itself.
    """

    def __init__(self, path_of: Callable[[int], str]) -> None:
        self._path_of = path_of
        self._pack, self._fd = 0, -1
        self._start, self._ahead = 0, b""

    def read(self, entry: Entry) -> Iterator[bytes]:
        at, end = entry.offset, entry.offset + entry.size
        while at < end:
            if entry.pack != self._pack or not 0 <= at - self._start < len(self._ahead):
                self._fetch(entry.pack, at, end - at)
            chunk = self._ahead[at - self._start : end - self._start]
            at += len(chunk)
            yield chunk

    def close(self) -> None:
        if self._pack:
            os.close(self._fd)
        self._pack = 0

    def _fetch(self, pack: int, at: int, wanted: int) -> None:
        follows = pack == self._pack and at == self._start + len(self._ahead)
        # Doubling keeps the waste small where the files are scattered.
        size = min(CHUNK, max(wanted, 2 * len(self._ahead) * follows))
        try:
            if pack != self._pack:
                self.close()
                self._fd, self._pack = os.open(self._path_of(pack), os.O_RDONLY), pack
            self._start, self._ahead = at, os.pread(self._fd, size, at)
            if not self._ahead:
                raise OSError("the pack is shorter than its record says")
        except OSError as error:
            _log.error("a pack cannot be read", pack=self._path_of(pack), cause=str(error))
            raise GatecellError("The content of a file is gone from the server's disk.") from None


class Appender:
    """Touches the disk only once there is something to write."""

    def __init__(self, path: str, length: int) -> None:
        self.length = self._flushed = self._start = length
        self._path = Path(path)
        self._fd: int | None = None
        self._buffer = bytearray()

    def write(self, data: bytes | memoryview) -> None:
        self._buffer += data
        self.length += len(data)
        if len(self._buffer) >= MIB:
            self._flush()

    def rewind(self, length: int) -> None:
        """Takes back what was written past `length`."""
        self.length, self._flushed = length, min(self._flushed, length)
        del self._buffer[length - self._flushed :]

    def sync(self) -> None:
        if self.length == self._start:
            self.abandon()
            return
        fd = self._flush()
        with _translated():
            os.ftruncate(fd, self.length)
            os.fsync(fd)
            if not self._start:
                for folder in (self._path.parent, self._path.parent.parent):
                    _sync_folder(folder)
        self._fd = None
        os.close(fd)

    def abandon(self) -> None:
        """Gives the space back, unless `sync` has succeeded."""
        fd, self._fd = self._fd, None
        if fd is not None:
            with suppress(OSError):
                os.ftruncate(fd, self._start)
            os.close(fd)

    def _flush(self) -> int:
        with _translated():
            if self._fd is None:
                self._path.parent.mkdir(mode=0o700, exist_ok=True)
                self._fd = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600)
            disk = os.fstatvfs(self._fd)
            if disk.f_bavail * disk.f_frsize - len(self._buffer) < _LEFT_FREE:
                raise OSError(errno.ENOSPC, "its disk is nearly full")
            while self._buffer:
                written = os.pwrite(self._fd, self._buffer, self._flushed)
                self._flushed += written
                del self._buffer[:written]
        return self._fd


def _sync_folder(folder: Path) -> None:
    fd = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(fd)
    finally:
        os.close(fd)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        _log.error("files were not stored", cause=str(error))
        raise Unavailable(f"The server could not store the files: {error.strerror}.", 5.0) from None
