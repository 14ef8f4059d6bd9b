"""Carries the packs that an image names to another place, and checks each file there."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from gatecell.errors import GatecellError
from gatecell.store import objects, snapshots
from gatecell.store.database import Store
from gatecell.store.snapshots import WorkspaceRow
from gatecell.store.transaction import Transaction
from gatecell.workspace import deltas
from gatecell.workspace.blobs import BlobStore, Gone, file_name
from gatecell.workspace.bucket import Bucket
from gatecell.workspace.tree import Entry

_AT_ONCE = 4
Files = dict[Entry, bytes]
"""Contents, each with one of the paths that it has had."""


class Found(NamedTuple):
    row: WorkspaceRow
    packs: set[int]
    """Those that hold its sound files."""
    damaged: Files


@dataclass
class Checked:
    files: int = 0
    size: int = 0
    workspaces: list[Found] = field(default_factory=list)


def check(store: Store, blobs: BlobStore) -> Checked:
    checked = Checked()
    for row, files in _workspaces(store):
        sound = list(_sound(blobs, files))
        checked.files += len(sound)
        checked.size += sum(file.size for file in sound)
        for file in sound:
            del files[file]
        checked.workspaces.append(Found(row, {file.pack for file in sound}, files))
    return checked


async def carry(image: Store, source: BlobStore, target: BlobStore) -> Checked:
    """Leaves the image naming what `target` holds, and without the files that `source` lost.

    A damaged file that stayed would keep its run from loading, and stand in for a sound copy that
    was uploaded later.
    """
    lengths: dict[int, int] = {}
    for _, files in _workspaces(image):
        for file in files:
            lengths[file.pack] = max(lengths.get(file.pack, 0), file.offset + file.size)
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        list(threads.map(partial(_copy, source, target, image.folder), lengths, lengths.values()))
    checked = check(image, target)
    if any(any(_sound(source, found.damaged)) for found in checked.workspaces):
        raise GatecellError("Files do not read back as they were written. The copy was not made.")

    def amend(tx: Transaction) -> None:
        objects.clear(tx)
        for row, packs, damaged in checked.workspaces:
            mended = _leave_out(tx, row, damaged) if damaged else row
            snapshots.relocate(tx, mended, packs, isinstance(target, Bucket))

    await image.write(amend)
    target.remove(set(lengths).difference(*(found.packs for found in checked.workspaces)))
    return checked


def _workspaces(store: Store) -> Iterator[tuple[WorkspaceRow, Files]]:
    """Each with the contents that any of its snapshots names, in the order of their packs."""
    with store.reading() as tx:
        for row in snapshots.every(tx):
            files = {
                _content(entry): path
                for delta in snapshots.deltas(tx, row, row.head)
                for path, entry in deltas.decode(delta)
                if entry and entry.size
            }
            yield row, dict(sorted(files.items(), key=lambda f: (f[0].pack, f[0].offset)))


def _content(entry: Entry) -> Entry:
    return Entry(0, size=entry.size, digest=entry.digest, pack=entry.pack, offset=entry.offset)


def _leave_out(tx: Transaction, row: WorkspaceRow, damaged: Files) -> WorkspaceRow:
    kept = deltas.without(snapshots.deltas(tx, row, row.head), lambda e: _content(e) in damaged)
    return snapshots.rewrite(tx, row, list(kept))


def _copy(source: BlobStore, target: BlobStore, scratch: Path, pack: int, length: int) -> None:
    """What lies past `length` may be unfinished. What is missing, the check will find."""
    file = scratch / file_name(pack)
    with suppress(Gone):
        if size := min(length, source.size(pack)):
            with file.open("wb") as copy:
                copy.writelines(source.read(Entry(0, size=size, pack=pack)))
            target.adopt(pack, file)


def _sound(blobs: BlobStore, files: Files) -> Iterator[Entry]:
    # A reader fetches ahead, so one file that is not there would fail its neighbours.
    size = cache(blobs.size)
    present = [file for file in files if file.offset + file.size <= size(file.pack)]
    with closing(blobs.reader(present)) as reader:
        for file in present:
            digest = hashlib.sha256()
            with suppress(Gone):
                for chunk in reader.read(file):
                    digest.update(chunk)
            if digest.digest() == file.digest:
                yield file
