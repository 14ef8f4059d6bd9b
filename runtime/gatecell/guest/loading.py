"""Writes the server's records into the workspace, before any tool runs."""

from __future__ import annotations

import os

from . import layout, records
from .watch import Watch

ROOT = layout.WORKSPACE.encode() + b"/"


def signature(status: os.stat_result) -> tuple[int, ...]:
    """Differs after any change but a write through mmap. Starts with the mode."""
    if status.st_mode & records.KIND == records.FOLDER:
        return status.st_mode, status.st_mtime_ns
    times = status.st_mtime_ns, status.st_ctime_ns
    return status.st_mode, status.st_nlink, status.st_size, status.st_ino, *times


class Loader:
    """A folder's record comes before any change inside it, and a removal before a replacement."""

    def __init__(self) -> None:
        self.known: dict[bytes, tuple[int, ...]] = {}
        self.watch: Watch | None = None
        self.error = 0
        self._reader = records.Reader()
        self._folders: dict[bytes, tuple[int, int]] = {}
        self._file = (-1, b"", 0, 0)
        self._missing = 0

    def feed(self, data: bytes) -> None:
        try:
            for item in () if self.error else self._reader.feed(data):
                if isinstance(item, memoryview):
                    self._write(item)
                else:
                    self._place(*item)
        except OSError as error:
            self.error = error.errno or 1

    def settle(self) -> None:
        """Gives folders their modes and times, now that nothing more is put in them."""
        if self.error:
            return
        if self.watch is None:
            self.watch = Watch(self.known)
            self.watch.add(ROOT, b"")
        for path, (mode, mtime) in sorted(self._folders.items(), reverse=True):
            self.watch.add(ROOT + path, path)
            os.chmod(ROOT + path, mode)
            self._date(path, mtime)
        self._folders.clear()
        self.watch.reset()

    def _place(self, path: bytes, mode: int, mtime: int, size: int, target: bytes) -> None:
        kind, place = mode & records.KIND, ROOT + path
        if mode == records.GONE:
            was_folder = self.known.pop(path)[0] & records.KIND == records.FOLDER
            (os.rmdir if was_folder else os.unlink)(place)
            self._folders.pop(path, None)
        elif kind == records.FOLDER:
            (os.chmod if path in self.known else os.mkdir)(place, 0o700)
            self._folders[path] = mode, mtime
        elif kind == records.LINK:
            os.symlink(target, place)
            self._date(path, mtime)
        elif target:
            os.link(ROOT + target, place)
            self.known[path] = self.known[target] = signature(os.lstat(place))
        else:
            fd = os.open(place, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            self._file, self._missing = (fd, path, mode, mtime), size
            self._write(memoryview(b""))

    def _write(self, content: memoryview) -> None:
        fd, path, mode, mtime = self._file
        self._missing -= len(content)
        while content:
            content = content[os.write(fd, content) :]
        if not self._missing:
            os.chmod(fd, mode)
            os.utime(fd, ns=(mtime, mtime))
            self.known[path] = signature(os.fstat(fd))
            os.close(fd)

    def _date(self, path: bytes, mtime: int) -> None:
        os.utime(ROOT + path, ns=(mtime, mtime), follow_symlinks=False)
        self.known[path] = signature(os.lstat(ROOT + path))
