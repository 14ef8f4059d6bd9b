"""Brings back the run's work that an upload has covered, as a snapshot after that upload.

It needs only the workspace's history, so it can be done later, and by another process.
"""

import time
from contextlib import suppress
from typing import Self

from gatecell.client.workspace.folder import parents
from gatecell.client.workspace.hazards import is_in_git
from gatecell.client.workspace.merging import alike, is_mergeable, merge
from gatecell.client.workspace.origins import Origins
from gatecell.client.workspace.values import File, Snapshot
from gatecell.client.workspace.wire import Content, Wire, pieces_of
from gatecell.errors import NotFound


class Known:
    """A snapshot, with each path as the run has it and as it was last uploaded."""

    def __init__(self, number: int, files: list[File], log: list[Snapshot]) -> None:
        self.number, self.origins = number, Origins(log, number)
        self.run = {file.path: file for file in files}
        self.base = {path: file for path, (_, file) in self.origins.uploaded.items()}
        self.just_uploaded = [
            file
            for snapshot in log
            if snapshot.number == number and snapshot.cause == "upload" and not snapshot.merged
            for kind, file in snapshot.changes
            if kind != "removed"
        ]

    @classmethod
    def at(cls, wire: Wire, number: int | None = None) -> Self:
        with suppress(NotFound):
            return cls(*wire.listing(number), wire.log(None))
        return cls(0, [], [])


def mend(wire: Wire, before: Known, uploaded: list[File]) -> dict[str, int]:
    """Returns what could not be merged, each with the snapshot that has the run's version."""
    worked = {path for path, file in before.run.items() if not alike(file, before.base.get(path))}
    worked_in = {parent for path in worked for parent in parents(path)}
    replaced: dict[str, int] = {}
    merged: list[tuple[File, Content]] = []
    for local in uploaded:
        base, run = before.base.get(local.path), before.run.get(local.path)
        untouched = alike(run, base) and (local.kind == "folder" or local.path not in worked_in)
        # An upload that only undoes the run's work is meant to.
        if untouched or alike(run, local) or alike(base, local) or is_in_git(local.path):
            continue
        if run and (text := _merged(wire, before, local)) is not None:
            mode = run.mode if base and base.mode == local.mode else local.mode
            both = local._replace(mode=mode, size=len(text), mtime_ns=time.time_ns())
            merged.append((both, pieces_of(text)))
        else:
            replaced[local.path] = before.number
    if merged and (last := wire.upload(merged, False, merged=True).number - 1) > before.number + 1:
        # A call came between the two uploads.
        held = {file.path: file for file in wire.listing(last)[1]}
        paths = {file.path for file, _ in merged}
        covered = (file for file in uploaded if not alike(file, held.get(file.path)))
        replaced |= {file.path: last for file in covered if file.path in paths}
    return replaced


def _merged(wire: Wire, before: Known, local: File) -> bytes | None:
    base, run = before.base.get(local.path), before.run[local.path]
    if not is_mergeable(base, run, local):
        return None
    theirs = wire.read(before.number, run)
    if local.content in before.origins.made.get(local.path, ()):
        return theirs  # An apply brought the run's work here, and the run has gone on since.
    ours = wire.read(before.number + 1, local)
    old = wire.read(*before.origins.uploaded[local.path]) if base else b""
    if b"\0" in old + ours + theirs:
        return None
    text, conflicts = merge(old, ours, theirs)
    return None if conflicts else text
