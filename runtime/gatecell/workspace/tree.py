"""The paths of one snapshot, and how two snapshots differ."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gatecell.errors import BadRequest, NotFound
from gatecell.units import KIB

_PAGE = 4 * KIB
_SHORT_LINK = 127


class Entry(NamedTuple):
    mode: int
    """As in `stat`, with the bits of the kind."""
    mtime: int = 0
    """In nanoseconds."""
    size: int = 0
    digest: bytes = b""
    target: bytes = b""
    """Where a symbolic link points. For a file with several names, the first of them."""
    pack: int = 0
    offset: int = 0

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def substance(self) -> tuple[int, bytes]:
        """What must differ for a path to count as modified."""
        return self.mode, self.digest or self.target

    def equals(self, other: "Entry") -> bool:
        """Wherever their content is stored."""
        return self[:5] == other[:5]

    @property
    def footprint(self) -> int:
        """What it takes of a cell's disk, which is given out in pages."""
        if self.is_link:
            return _PAGE * (len(self.target) > _SHORT_LINK)
        return -(-self.size // _PAGE) * _PAGE


FILE, FOLDER, LINK = stat.S_IFREG | 0o644, stat.S_IFDIR | 0o755, stat.S_IFLNK | 0o777
Delta = dict[bytes, Entry | None]
"""What paths now hold; None for one that is gone."""


@dataclass(frozen=True)
class Tree:
    """Never changed once made. The parent of every path is a folder in it, or the root."""

    entries: dict[bytes, Entry] = field(default_factory=dict)
    size: int = 0
    footprint: int = 0

    @classmethod
    def of(cls, entries: dict[bytes, Entry]) -> "Tree":
        every = entries.values()
        return cls(entries, sum(e.size for e in every), sum(e.footprint for e in every))

    def completed(self, changes: Mapping[bytes, Entry | None], now: int) -> Delta:
        """`changes`, with the folders that they need and the removals that they imply."""
        delta = {path: new for path, new in changes.items() if new or path in self.entries}
        if emptied := {path for path, new in delta.items() if self._empties(path, new)}:
            for path in self.entries:
                if path not in delta and not emptied.isdisjoint(parents(path)):
                    delta[path] = None
        sound: set[bytes] = set()
        for path in [path for path, new in delta.items() if new]:
            for parent in parents(path):
                if parent in sound:
                    break
                held = delta[parent] if parent in delta else self.entries.get(parent)
                if held is None:
                    delta[parent] = Entry(FOLDER, now)
                elif not held.is_folder:
                    raise BadRequest(
                        f"{shown(path)} is inside {shown(parent)}, which is no folder."
                    )
                sound.add(parent)
        return delta

    def after(self, delta: Delta) -> "Tree":
        """`delta` must be complete."""
        entries, size, footprint = self.entries.copy(), self.size, self.footprint
        for path, new in delta.items():
            if old := entries.pop(path, None):
                size, footprint = size - old.size, footprint - old.footprint
            if new:
                entries[path] = new
                size, footprint = size + new.size, footprint + new.footprint
        return Tree(entries, size, footprint)

    def towards(self, other: "Tree") -> Delta:
        if other is self:
            return {}
        held = self.entries.get
        delta: Delta = dict.fromkeys(self.entries.keys() - other.entries.keys())
        delta.update((path, new) for path, new in other.entries.items() if held(path) != new)
        return delta

    def select(self, roots: Sequence[bytes]) -> list[tuple[bytes, Entry]]:
        """The entries at and inside `roots`, or all if there are none, in order."""
        for root in roots:
            if root not in self.entries:
                raise NotFound(f"The snapshot holds no {shown(root)}.")
        only_files = roots and not any(self.entries[root].is_folder for root in roots)
        paths = sorted(set(roots)) if only_files else within(self.entries, roots)
        return [(path, self.entries[path]) for path in paths]

    def _empties(self, path: bytes, new: Entry | None) -> bool:
        old = self.entries.get(path)
        return old is not None and old.is_folder and not (new and new.is_folder)


EMPTY = Tree()


def declared(files: Iterable[str] = (), links: Mapping[str, str] | None = None) -> Tree:
    """A tree of names without content, for deciding calls offline. A folder ends with `/`."""
    changes = {
        os.fsencode(name.rstrip("/")): Entry(FOLDER if name.endswith("/") else FILE)
        for name in files
    }
    for name, target in (links or {}).items():
        changes[os.fsencode(name)] = Entry(LINK, target=os.fsencode(target))
    return EMPTY.after(EMPTY.completed(changes, 0))


def parents(path: bytes) -> Iterator[bytes]:
    """From the nearest outwards, without the root."""
    while path := path.rpartition(b"/")[0]:
        yield path


def within(paths: Iterable[bytes], roots: Sequence[bytes]) -> list[bytes]:
    if wanted := set(roots):
        paths = (path for path in paths if path in wanted or not wanted.isdisjoint(parents(path)))
    return sorted(paths)


def shown(path: bytes) -> str:
    """A path for a message: short, and with nothing in it that a terminal obeys."""
    text = path.decode(errors="replace")
    return repr(text if len(text) <= 100 else f"{text[:48]}...{text[-49:]}")
