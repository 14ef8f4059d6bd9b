"""Content on disk. Each run appends to one pack, so one sync makes any number of files durable.

Only the run whose turn it is writes to its pack, and only past the length that the store has on
record. What a snapshot names is never written again. Everything here blocks.
"""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import structlog

from gatecell.errors import GatecellError, Unavailable
from gatecell.units import KIB, MIB
from gatecell.workspace.tree import Entry

_log = structlog.get_logger()
FOLDER = "workspaces"
"""In the state folder."""
CHUNK = 512 * KIB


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
        if not entry.size:
            return
        try:
            fd = os.open(self._path(entry.pack), os.O_RDONLY)
            try:
                at, end = entry.offset, entry.offset + entry.size
                while at < end:
                    if not (chunk := os.pread(fd, min(CHUNK, end - at), at)):
                        raise OSError("the pack is shorter than its record says")
                    at += len(chunk)
                    yield chunk
            finally:
                os.close(fd)
        except OSError as error:
            _log.error("a pack cannot be read", pack=self._path(entry.pack), cause=str(error))
            raise GatecellError("The content of a file is gone from the server's disk.") from None

    def present(self) -> set[int]:
        return {int(path.stem, 16) for path in self._folder.glob("[0-9a-f]" * 16 + ".pack")}

    def remove(self, packs: set[int]) -> None:
        for pack in packs:
            Path(self._path(pack)).unlink(missing_ok=True)

    def _path(self, pack: int) -> str:
        return f"{self._folder}/{pack:016x}.pack"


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
