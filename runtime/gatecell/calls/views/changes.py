"""How a run's files have changed since they were uploaded, within what a person can read."""

import stat
from dataclasses import dataclass, field
from typing import NamedTuple

from gatecell.calls import browsing
from gatecell.calls.parts import Parts
from gatecell.units import KIB, MIB
from gatecell.v1.oversight_pb2 import Approval
from gatecell.workspace import patches
from gatecell.workspace.blobs import BlobStore
from gatecell.workspace.threads import blocking
from gatecell.workspace.tree import Entry, Tree

_MOST_FILES, _MOST_LINES, _MOST_SHOWN, _MOST_READ = 200, 2000, 256 * KIB, 8 * MIB


@dataclass
class File:
    path: bytes
    old: Entry | None
    new: Entry | None
    lines: list[str] = field(default_factory=list)
    """Of a unified diff, each with its mark."""
    hidden: str = ""
    """Why not all of the change is in `lines`."""

    @property
    def size(self) -> int:
        return sum(side.size for side in (self.old, self.new) if side)

    @property
    def note(self) -> str:
        old, new = (side and _kind(side) for side in (self.old, self.new))
        if old and new:
            return "" if old == new else f"{old}, now {new}"
        return f"new {new}" if new else f"deleted {old}"

    def count(self, mark: str) -> int:
        return sum(line[0] == mark for line in self.lines)


class Changes(NamedTuple):
    files: list[File]
    unlisted: int


async def under_review(parts: Parts, shown: Approval) -> Changes:
    """The snapshot that a tool would see is part of what is approved, so its reviewer gets it.

    `shown` must come from `Oversight.show` for the same person.
    """
    if not shown.snapshot:
        return Changes([], 0)
    latest = await browsing.existing(parts, shown.caller, shown.run_id)
    state = await browsing.snapshot_of(parts, latest, shown.snapshot)
    base = await browsing.snapshot_of(parts, latest, await browsing.last_upload(parts, state))
    return await blocking(between, parts.workspaces.packs, base.tree, state.tree)


def between(packs: BlobStore, base: Tree, tree: Tree) -> Changes:
    """Shallow paths are listed first and small files read first, so bulk cannot hide a script."""
    changed = []
    for path in base.towards(tree):
        old, new = (patches.patchable(side.entries.get(path)) for side in (base, tree))
        if (old and old.substance) != (new and new.substance):
            changed.append(File(path, old, new))
    changed.sort(key=lambda file: (_is_gits(file), file.path.count(b"/"), file.path))
    files = changed[:_MOST_FILES]
    packs.warm(side for file in files for side in (file.old, file.new) if side)
    lines, shown, read = _MOST_LINES, _MOST_SHOWN, _MOST_READ
    for file in sorted(files, key=lambda file: (_is_gits(file), file.size)):
        if min(lines, shown) <= 0 or (read := read - file.size) < 0:
            file.hidden = "not shown"
        elif (diff := patches.text_diff(packs, file.old, file.new)) is None:
            file.hidden = "binary or large"
        else:
            every = diff[:shown].decode(errors="surrogateescape").split("\n", lines)
            file.lines = list(filter(None, every[:lines]))
            if len(diff) > shown or any(every[lines:]):
                file.hidden = "only its start is shown"
            lines, shown = lines - len(file.lines), shown - len(diff)
    return Changes(files, len(changed) - len(files))


def _is_gits(file: File) -> bool:
    return b".git" in file.path.split(b"/")


def _kind(entry: Entry) -> str:
    return "link" if entry.is_link else "executable" if entry.mode & stat.S_IXUSR else "file"
