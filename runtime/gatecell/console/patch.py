"""Splits a patch into files and lines for a page."""

from dataclasses import dataclass, field

from gatecell.calls.views.changes import Changes

_MOST_LINES = 2000
_KINDS = {"+": "added", "-": "removed", "@": "hunk", " ": "same"}
_START = "diff --git "


@dataclass
class File:
    path: str
    notes: list[str] = field(default_factory=list)
    lines: list[tuple[str, str]] = field(default_factory=list)
    """The kind and the text of each."""

    def count(self, kind: str) -> int:
        return sum(found == kind for found, _ in self.lines)


@dataclass
class Patch:
    files: list[File]
    cut: bool


def read(changes: Changes) -> Patch:
    """Each line of content starts with a mark, so none can pose as the header of a file."""
    made, shown = Patch([], changes.cut), 0
    for line in changes.patch.decode(errors="surrogateescape").split("\n"):
        if shown == _MOST_LINES:
            return Patch(made.files, True)
        if line.startswith(_START):
            names = line.removeprefix(_START)
            made.files.append(File(names[: len(names) // 2].replace("a/", "", 1)))
            shown += 1
        elif line.startswith("@@") or (line and made.files[-1].lines):
            made.files[-1].lines.append((_KINDS.get(line[0], "hunk"), line))
            shown += 1
        elif line.startswith(("new ", "deleted ", "old ")):
            made.files[-1].notes.append(line.removesuffix(" mode 100644"))
        elif line == "GIT binary patch":
            made.files[-1].notes.append("binary or large: content not shown")
    return made
