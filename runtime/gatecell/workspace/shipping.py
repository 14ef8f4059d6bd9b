"""The records that take a cell from the files that it holds to those that it should. It blocks."""

from collections.abc import Iterator
from contextlib import closing

from gatecell.guest.records import GONE, record
from gatecell.workspace.inputs import Inputs
from gatecell.workspace.packs import CHUNK, Packs, Reader
from gatecell.workspace.tree import Entry, Tree, parents


def pieces(packs: Packs, held: Tree, wanted: Tree, inputs: Inputs) -> Iterator[bytes]:
    pending: list[bytes] = []
    size = 0
    with closing(packs.reader()) as reader:
        for part in _records(reader, held, wanted, inputs):
            pending.append(part)
            size += len(part)
            if size >= CHUNK:
                yield b"".join(pending)
                pending, size = [], 0
    if pending:
        yield b"".join(pending)


def _records(reader: Reader, held: Tree, wanted: Tree, inputs: Inputs) -> Iterator[bytes]:
    delta, old = held.towards(wanted), held.entries
    if old:
        # A file's names are written together, since one that stays may be out of reach.
        if shared := {entry for entry in delta.values() if entry and _has_other_names(entry)}:
            delta |= {path: entry for path, entry in wanted.entries.items() if entry in shared}
        around = {parent for path in delta for parent in parents(path)}
        for path in sorted(around & old.keys()):
            if old[path].is_folder:
                yield record(path, old[path].mode, old[path].mtime)
        for path in sorted(delta.keys() & old.keys(), reverse=True):
            if not (old[path].is_folder and (new := delta[path]) and new.is_folder):
                yield record(path, GONE)
    first: dict[Entry, bytes] = {}
    for path, entry in sorted((path, entry) for path, entry in delta.items() if entry):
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
