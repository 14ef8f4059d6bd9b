"""Content on disk. Each run appends to one pack, so one sync makes any number of files durable.

Only the run whose turn it is writes to its pack, and only past the length that the store has on
record.
"""

import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

import structlog

from gatecell.config.base import Mistake
from gatecell.errors import Unavailable
from gatecell.paths import exists
from gatecell.store import objects, snapshots
from gatecell.store.database import Store
from gatecell.store.snapshots import WorkspaceRow
from gatecell.store.transaction import Transaction
from gatecell.workspace.appender import Appender
from gatecell.workspace.blobs import CHUNK, MOVE, BlobStore, Gone, file_name, new_pack
from gatecell.workspace.threads import blocking
from gatecell.workspace.tree import Entry
from gatecell.workspace.turns import Turns

_log = structlog.get_logger()
FOLDER = "workspaces"
"""In the state folder."""


class Packs(BlobStore):
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def check(self, store: Store) -> None:
        if await store.read(objects.sample):
            problem = f"this store's workspaces are in a bucket: name it under `blobs`, or {MOVE}"
            raise Mistake(problem, "store")

    async def reserve(self, store: Store, row: WorkspaceRow) -> int:
        return row.pack or new_pack()

    def appending(self, pack: int, stored: int) -> Appender:
        return _Appender(Path(self._path(pack)), stored)

    def keep(self, tx: Transaction, row: WorkspaceRow, pack: int) -> None:
        """The workspace's row names its pack already."""

    def reader(self, plan: Iterable[Entry] = ()) -> "_Reader":
        return _Reader(self._path)

    def warm(self, entries: Iterable[Entry]) -> None:
        """A read costs too little for that to pay."""

    async def collect(self, store: Store, turns: Turns) -> None:
        # Listed first: a pack that exists, and is then neither named nor in use, never will be.
        present = await blocking(self.present)
        used = await store.read(lambda tx: snapshots.packs_in_use(tx) | turns.packs_in_use())
        await blocking(self.remove, present - used)

    def present(self) -> set[int]:
        return {int(path.stem, 16) for path in self._folder.glob("[0-9a-f]" * 16 + ".pack")}

    def size(self, pack: int) -> int:
        path = Path(self._path(pack))
        return path.stat().st_size if exists(path) else 0

    def remove(self, packs: Collection[int]) -> None:
        for pack in packs:
            Path(self._path(pack)).unlink(missing_ok=True)

    def adopt(self, pack: int, file: Path) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        file.chmod(0o600)
        sync_paths(Path(shutil.move(file, self._path(pack))), self._folder, self._folder.parent)

    def _path(self, pack: int) -> str:
        return f"{self._folder}/{file_name(pack)}"


class _Reader:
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
                raise FileNotFoundError("the pack is shorter than its record says")
        except OSError as error:
            _log.error("a pack cannot be read", pack=self._path_of(pack), cause=str(error))
            if isinstance(error, FileNotFoundError):
                raise Gone("The content of a file is gone from the server's disk.") from None
            raise Unavailable(f"The files could not be read: {error.strerror}.", 5.0) from None


class _Appender(Appender):
    def __init__(self, path: Path, length: int) -> None:
        super().__init__(length)
        self._path, self._is_new = path, not length

    def _open(self) -> int:
        # A run that came from a bucket has content, and no pack of its own yet.
        self._is_new = self._is_new or not self._path.exists()
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        return os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600)

    def _persist(self, files: Iterable[Entry]) -> None:
        os.fsync(self._whole())
        if self._is_new:
            sync_paths(self._path.parent, self._path.parent.parent)


def sync_paths(*paths: Path) -> None:
    for path in paths:
        fd = os.open(path, os.O_RDONLY)
        try:
            os.fsync(fd)
        finally:
            os.close(fd)
