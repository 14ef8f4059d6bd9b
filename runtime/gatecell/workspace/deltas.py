"""The stored form of a snapshot: what it changed, as one record for each path."""

import struct
from collections.abc import Callable, Iterable, Iterator

from gatecell.workspace.tree import Delta, Entry

# Mode (0 for a removal), time, size, pack, offset, and the lengths of digest, target and path.
_RECORD = struct.Struct(">HqQQQBHH")
PER_RECORD = _RECORD.size
_GONE = Entry(0)


def encode(delta: Delta) -> bytes:
    parts: list[bytes] = []
    for path in sorted(delta):
        mode, mtime, size, digest, target, pack, offset = delta[path] or _GONE
        head = _RECORD.pack(mode, mtime, size, pack, offset, len(digest), len(target), len(path))
        parts += head, digest, target, path
    return b"".join(parts)


def decode(stored: bytes) -> Iterator[tuple[bytes, Entry | None]]:
    """In the order of the paths."""
    at = 0
    while at < len(stored):
        mode, mtime, size, pack, offset, *lengths = _RECORD.unpack_from(stored, at)
        digest = at + _RECORD.size
        target = digest + lengths[0]
        path = target + lengths[1]
        at = path + lengths[2]
        entry = Entry(mode, mtime, size, stored[digest:target], stored[target:path], pack, offset)
        yield stored[path:at], entry if mode else None


def without(stored: Iterable[bytes], is_lost: Callable[[Entry], bool]) -> Iterator[bytes]:
    """The same history, in which a path is absent for as long as it held a lost entry."""
    present: set[bytes] = set()
    for delta in stored:
        kept: Delta = {}
        for path, entry in decode(delta):
            if entry and not is_lost(entry):
                kept[path] = entry
                present.add(path)
            elif path in present:
                kept[path] = None
                present.remove(path)
        yield encode(kept)
