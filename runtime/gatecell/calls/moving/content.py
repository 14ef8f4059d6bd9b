"""Carries the packs that an image names to another place, and checks each file there."""

import hashlib
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from gatecell.store import objects, snapshots
from gatecell.store.database import Store
from gatecell.store.snapshots import WorkspaceRow
from gatecell.store.transaction import Transaction
from gatecell.workspace import deltas
from gatecell.workspace.blobs import BlobStore, Gone, file_name
from gatecell.workspace.bucket import Bucket
from gatecell.workspace.tree import Entry

_AT_ONCE = 4


@dataclass
class Checked:
    files: int = 0
    size: int = 0
    whole: list[tuple[WorkspaceRow, set[int]]] = field(default_factory=list)
    """Each workspace with the packs that it names."""
    damaged: list[WorkspaceRow] = field(default_factory=list)


def check(store: Store, blobs: BlobStore, missing: Collection[int] = ()) -> Checked:
    checked = Checked()
    for row, files in _workspaces(store):
        packs = {file.pack for file in files}
        if packs.isdisjoint(missing) and _are_whole(blobs, files):
            checked.files += len(files)
            checked.size += sum(file.size for file in files)
            checked.whole.append((row, packs))
        else:
            checked.damaged.append(row)
    return checked


async def carry(image: Store, source: BlobStore, target: BlobStore) -> Checked:
    """Leaves the image naming what `target` holds, and without its damaged workspaces."""
    lengths: dict[int, int] = {}
    for _, files in _workspaces(image):
        for file in files:
            lengths[file.pack] = max(lengths.get(file.pack, 0), file.offset + file.size)
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        copied = threads.map(
            partial(_copy, source, target, image.folder), lengths, lengths.values()
        )
        missing = {pack for pack, done in zip(lengths, copied, strict=True) if not done}
    checked = check(image, target, missing)

    def amend(tx: Transaction) -> None:
        for row in checked.damaged:
            snapshots.drop(tx, row.caller, row.run)
        objects.clear(tx)
        for row, packs in checked.whole:
            snapshots.relocate(tx, row, packs, isinstance(target, Bucket))

    await image.write(amend)
    target.remove(set(lengths).difference(*(packs for _, packs in checked.whole)))
    return checked


def _workspaces(store: Store) -> Iterator[tuple[WorkspaceRow, list[Entry]]]:
    """Each with the contents that any of its snapshots names, in the order of their packs."""
    with store.reading() as tx:
        for row in snapshots.every(tx):
            files = {
                (entry.pack, entry.offset): entry
                for delta in snapshots.deltas(tx, row, row.head)
                for _, entry in deltas.decode(delta)
                if entry and entry.size
            }
            yield row, [files[place] for place in sorted(files)]


def _copy(source: BlobStore, target: BlobStore, scratch: Path, pack: int, length: int) -> bool:
    """What lies past `length` may be unfinished."""
    file = scratch / file_name(pack)
    try:
        with file.open("wb") as copy:
            copy.writelines(source.read(Entry(0, size=length, pack=pack)))
        target.adopt(pack, file)
    except Gone:
        return False
    finally:
        file.unlink(missing_ok=True)
    return True


def _are_whole(blobs: BlobStore, files: list[Entry]) -> bool:
    with closing(blobs.reader(files)) as reader:
        for file in files:
            digest = hashlib.sha256()
            try:
                for chunk in reader.read(file):
                    digest.update(chunk)
            except Gone:
                return False
            if digest.digest() != file.digest:
                return False
    return True
