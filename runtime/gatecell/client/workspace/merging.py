"""Compares the versions of a file, and merges three of a text line by line."""

from difflib import SequenceMatcher
from io import BytesIO
from typing import NamedTuple

from gatecell.client.workspace.values import File
from gatecell.units import MIB

Lines = list[bytes]
_LARGEST_MERGE = 4 * MIB


class _Edit(NamedTuple):
    start: int
    end: int
    side: int
    lines: Lines


def alike(one: File | None, other: File | None) -> bool:
    """As in git, only the owner's right to run a file counts of its mode."""
    if one is None or other is None:
        return one is other
    return one.content == other.content and not (
        one.kind == "file" and (one.mode ^ other.mode) & 0o100
    )


def is_mergeable(*versions: File | None) -> bool:
    return all(file.kind == "file" and file.size <= _LARGEST_MERGE for file in versions if file)


def merge(base: bytes, local: bytes, run: bytes) -> tuple[bytes, int]:
    """The merged text and how many conflicts are marked in it. As in git, touching edits clash."""
    old, *sides = (BytesIO(text).readlines() for text in (base, local, run))
    edits = sorted(edit for side, new in enumerate(sides) for edit in _edits(old, new, side))
    groups: list[list[_Edit]] = []
    end = -1
    for edit in edits:
        if edit.start > end:
            groups.append([])
        groups[-1].append(edit)
        end = max(end, edit.end)

    merged, at, conflicts = Lines(), 0, 0
    for group in groups:
        start, end = group[0].start, max(edit.end for edit in group)
        ours, theirs = (_edited(old, start, end, group, side) for side in (0, 1))
        merged += old[at:start]
        if ours == theirs or b"".join(old[start:end]) in (ours, theirs):
            merged.append(theirs if ours == b"".join(old[start:end]) else ours)
        else:
            merged += [b"<<<<<<< local\n", _ended(ours), b"=======\n", _ended(theirs)]
            merged.append(b">>>>>>> run\n")
            conflicts += 1
        at = end
    return b"".join(merged + old[at:]), conflicts


def _edits(old: Lines, new: Lines, side: int) -> list[_Edit]:
    most, head, tail = min(len(old), len(new)), 0, 0
    while head < most and old[head] == new[head]:
        head += 1
    while tail < most - head and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    return [
        _Edit(head + start, head + end, side, new[head + first : head + last])
        for tag, start, end, first, last in matcher.get_opcodes()
        if tag != "equal"
    ]


def _edited(old: Lines, start: int, end: int, group: list[_Edit], side: int) -> bytes:
    lines = Lines()
    for edit in group:
        if edit.side == side:
            lines += old[start : edit.start] + edit.lines
            start = edit.end
    return b"".join(lines + old[start:end])


def _ended(text: bytes) -> bytes:
    return text if text[-1:] in (b"", b"\n") else text + b"\n"
