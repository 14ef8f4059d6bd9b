"""The records that take a cell from the files that it holds to those that it should. It blocks."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain

from gatecell.guest.records import GONE, record
from gatecell.workspace.blobs import CHUNK, BlobStore, Reader
from gatecell.workspace.inputs import Inputs
from gatecell.workspace.tree import Delta, Entry, Tree, parents


def pieces(packs: BlobStore, held: Tree, wanted: Tree, inputs: Inputs) -> Iterator[bytes]:
    pending: list[bytes] = []
    size = 0
    delta = _difference(held, wanted)
    written = sorted((path, entry) for path, entry in delta.items() if entry)
    plan = (entry for path, entry in written if path not in inputs.files)
    with closing(packs.reader(plan)) as reader:
        for part in chain(_clearing(held, delta), _writing(reader, written, inputs)):
            pending.append(part)
            size += len(part)
            if size >= CHUNK:
                yield b"".join(pending)
                pending, size = [], 0
    if pending:
        yield b"".join(pending)


def _difference(held: Tree, wanted: Tree) -> Delta:
    delta = held.towards(wanted)
    if held.entries:
        # A file's names are written together, since one that stays may be out of reach.
        shared = {entry for entry in delta.values() if entry and _has_other_names(entry)}
        if shared:
            delta |= {path: entry for path, entry in wanted.entries.items() if entry in shared}
    return delta


def _clearing(held: Tree, delta: Delta) -> Iterator[bytes]:
    if old := held.entries:
        around = {parent for path in delta for parent in parents(path)}
        for path in sorted(around & old.keys()):
            if old[path].is_folder:
                yield record(path, old[path].mode, old[path].mtime)
        for path in sorted(delta.keys() & old.keys(), reverse=True):
            if not (old[path].is_folder and (new := delta[path]) and new.is_folder):
                yield record(path, GONE)


def _writing(reader: Reader, written: list[tuple[bytes, Entry]], inputs: Inputs) -> Iterator[bytes]:
    first: dict[Entry, bytes] = {}
    for path, entry in written:
        if not entry.is_file:
            yield record(path, entry.mode, entry.mtime, 0, entry.target)
        elif entry.target and first.setdefault(entry, path) != path:
            yield record(path, entry.mode, entry.mtime, 0, first[entry])
        else:
            yield record(path, entry.mode, entry.mtime, entry.size)
            yield from _content(reader, inputs, path, entry)


def _has_other_names(entry: Entry) -> bool:
    return bool(entry.target) and entry.is_file


def _content(reader: Reader, inputs: Inputs, path: bytes, entry: Entry) -> Iterator[bytes]:
    if (content := inputs.files.get(path)) is None:
        return reader.read(entry)
    return (content[at : at + CHUNK] for at in range(0, len(content), CHUNK))
