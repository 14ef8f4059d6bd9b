"""Content in an S3-compatible bucket. Each change to a workspace is a new pack, written once.

So a server that has lost its lease can only write objects that nothing will name. The store lists
each object before it is written, and collection removes nothing that is not in that list.
"""

import os
import tempfile
from collections.abc import Collection, Iterable
from functools import cache, partial
from itertools import islice
from pathlib import Path

from gatecell.config.base import Mistake
from gatecell.config.blobs import Blobs
from gatecell.store import objects
from gatecell.store.database import Store
from gatecell.store.locks import caller_lock
from gatecell.store.snapshots import WorkspaceRow
from gatecell.store.transaction import Transaction
from gatecell.units import HOUR
from gatecell.workspace.appender import Appender
from gatecell.workspace.blobs import CHUNK, MOVE, BlobStore, file_name, new_pack
from gatecell.workspace.ranges import RangeReader, Ranges, pieces, window
from gatecell.workspace.s3 import S3, BucketError
from gatecell.workspace.threads import blocking
from gatecell.workspace.tree import Entry
from gatecell.workspace.turns import Turns

GRACE = HOUR
"""How long an object outlasts its last snapshot, for downloads and backups that had begun."""
_MARKER, _PROBE = "deployment", "probe"
_INVENTORY, _BATCH = ("objects",), 500


class Bucket(BlobStore):
    def __init__(self, settings: Blobs, state: Path) -> None:
        self._s3, self._state = S3(settings), state
        self._ranges = Ranges(self._s3)
        self.name = f"{settings.bucket}/{settings.prefix}"

    async def check(self, store: Store) -> None:
        sample, left = await store.read(lambda tx: (objects.sample(tx), objects.any_left(tx)))
        problem: str | None
        if left:
            problem = f"this store's workspaces are in its folder: remove `blobs`, or {MOVE}"
        else:
            try:
                problem = await blocking(self._fault, store.deployment, sample)
            except BucketError as error:
                problem = f"{self.name} cannot be used ({error.__cause__ or error.cause})"
        if problem:
            raise Mistake(problem, "store", "blobs")

    def deployment(self) -> str | None:
        """Whose servers have started with this prefix."""
        return self._s3.text(_MARKER) if self._s3.size(_MARKER) else None

    async def reserve(self, store: Store, row: WorkspaceRow) -> int:
        pack = new_pack()
        await store.write(
            lambda tx: objects.add(tx, row.caller, row.run, pack, loose=tx.now),
            [caller_lock(row.caller)],
        )
        return pack

    def appending(self, pack: int, stored: int) -> Appender:
        return _Spool(self._s3, self._ranges, self._state, pack)

    def keep(self, tx: Transaction, row: WorkspaceRow, pack: int) -> None:
        objects.keep(tx, row.caller, row.run, pack)

    def reader(self, plan: Iterable[Entry] = ()) -> RangeReader:
        return RangeReader(self._ranges, plan)

    def warm(self, entries: Iterable[Entry]) -> None:
        small = (piece for entry in entries if entry.size < CHUNK for piece in pieces(entry))
        self._ranges.get(list(window(small)))

    async def collect(self, store: Store, turns: Turns) -> None:
        def due(tx: Transaction) -> tuple[list[objects.Listed], set[int]]:
            # Only the holder of a turn can commit a loose object, and it may have taken long.
            before, taken = tx.now - GRACE, cache(partial(turns.taken, tx))
            rows = list(islice((r for r in objects.loose(tx, before) if not taken(*r[:2])), _BATCH))
            return rows, {pack for *_, pack in rows if not objects.is_needed(tx, pack, before)}

        while True:
            rows, packs = await store.read(due)
            if not rows:
                return
            await blocking(self.remove, packs)
            await store.write(partial(objects.strike, rows), _INVENTORY)

    def size(self, pack: int) -> int:
        return self._s3.size(file_name(pack))

    def remove(self, packs: Collection[int]) -> None:
        self._s3.delete([file_name(pack) for pack in packs])

    def adopt(self, pack: int, file: Path) -> None:
        with file.open("rb") as content:
            self._s3.put(file_name(pack), content)
        file.unlink()

    def _fault(self, deployment: str, sample: list[int]) -> str | None:
        s3, owner = self._s3, self.deployment()
        # The marker is no proof: it stays in each place that the deployment has ever used.
        if sample and not any(map(self.size, sample)):
            return (
                f"{self.name} lacks the workspaces' content, such as {file_name(sample[0])}: name"
                " the bucket that this store used. If the content is lost, `gatecell store backup`"
                " and `restore` keep all else"
            )
        if owner not in (None, deployment):
            return f"{self.name} belongs to another deployment: give this one its own `prefix`"
        s3.put(_MARKER, deployment.encode())
        s3.delete([_PROBE])
        return None


class _Spool(Appender):
    """Holds content on this machine until all of it is checked, since no object can be cut back."""

    def __init__(self, s3: S3, ranges: Ranges, folder: Path, pack: int) -> None:
        super().__init__(0)
        self._s3, self._ranges, self._folder, self._pack = s3, ranges, folder, pack

    def _open(self) -> int:
        with tempfile.TemporaryFile(dir=self._folder) as file:
            return os.dup(file.fileno())

    def _persist(self, files: Iterable[Entry]) -> None:
        if self._fd is not None:
            with open(self._whole(), "rb", closefd=False) as content:
                self._s3.put(file_name(self._pack), content)
            return
        small = bytes(self._buffer)
        self._s3.put(file_name(self._pack), small)
        written = (piece for file in files if file.pack == self._pack for piece in pieces(file))
        self._ranges.remember({piece: small[piece.start : piece.end] for piece in written})
