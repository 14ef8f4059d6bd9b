"""Keeps a run's workspace up with a folder that a person goes on editing.

It is `applying` the other way round. Each path has three versions: as it was last uploaded, as the
run has it, and as it is here now. The folder is only read.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gatecell.client.workspace import selection
from gatecell.client.workspace.folder import Folder, Obstructed, parents
from gatecell.client.workspace.hazards import is_in_git
from gatecell.client.workspace.merging import alike, is_mergeable, merge
from gatecell.client.workspace.origins import Origins
from gatecell.client.workspace.values import File, Synced
from gatecell.client.workspace.wire import Content, Wire, pieces_of
from gatecell.errors import NotFound

_SETTLED_NS = 1_000_000_000
"""A file may change again within the resolution of its times, and then look the same."""
_TRUSTED_FOR = 60.0
"""The workspace may expire or be restored, and git's rules may change outside the folder."""
_Stamp = tuple[int, int, int, int] | None


class Mirror:
    """What is known of a folder, so that a sync with nothing to do costs one `lstat` a path."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._files: dict[str, File] = {}
        self._stamps: dict[str, _Stamp] = {}
        self._trusted_until = 0.0

    def sync(self, wire: Wire) -> Synced:
        if time.monotonic() < self._trusted_until and self._stamped(self._stamps) == self._stamps:
            return Synced()
        self._trusted_until = 0
        with Folder(self.root) as folder:
            settled = self._scan(folder)
            report = _Syncing(wire, folder, self._files).carry_out()
        self._trusted_until = time.monotonic() + _TRUSTED_FOR if settled else 0
        return report

    def _scan(self, folder: Folder) -> bool:
        """Returns whether any further change will show in the stamps."""
        horizon = time.time_ns() - _SETTLED_NS
        found, _ = selection.everything(folder, ignored=False, secrets=False)
        stamps = self._stamped([".", *(file.path for file in found)])
        files = {}
        for path in (file.path for file in found):
            known = path in self._stamps and stamps[path] == self._stamps[path]
            with suppress(Obstructed):
                if file := self._files.get(path) if known else folder.look(path):
                    files[path] = file
        self._files = files
        self._stamps = {path: at for path, at in stamps.items() if at and at[0] < horizon}
        return len(self._stamps) == len(stamps)

    def _stamped(self, paths: Iterable[str]) -> dict[str, _Stamp]:
        stamps: dict[str, _Stamp] = {}
        above = f"{self.root}/"
        for path in paths:
            try:
                found = os.lstat(above + path)
                stamps[path] = found.st_ctime_ns, found.st_mtime_ns, found.st_size, found.st_ino
            except OSError:
                stamps[path] = None
        return stamps


class _Syncing:
    def __init__(self, wire: Wire, folder: Folder, local: dict[str, File]) -> None:
        self._wire, self._folder, self._local = wire, folder, local
        try:
            self._number, run = wire.listing(None)
            self._origins = Origins(wire.log(None), self._number)
        except NotFound:
            self._number, run, self._origins = 0, [], Origins([], 0)
        self._run = {file.path: file for file in run}
        self._base = {path: file for path, (_, file) in self._origins.uploaded.items()}

    def carry_out(self) -> Synced:
        edited = [file for path, file in self._local.items() if self._is_edited(path, file)]
        removed = self._removed()
        if not (edited or removed):
            return Synced()
        sent = ((file, self._content(file)) for file in edited)
        number = self._wire.upload(sent, False, removed=removed).number
        if number - 1 > self._number > 0:  # A call ended first, and may have changed these files.
            self._run = {file.path: file for file in self._wire.listing(number - 1)[1]}
        report = Synced(len(edited) + len(removed), snapshot_before=number - 1)
        merged: list[tuple[File, Content]] = []
        for local in filter(self._covers_the_runs_work, edited):
            if (text := self._merged(local, number)) is None:
                report.replaced.append(local.path)
            else:
                base, run = self._base.get(local.path), self._run[local.path]
                mode = run.mode if base and base.mode == local.mode else local.mode
                both = local._replace(mode=mode, size=len(text), mtime_ns=time.time_ns())
                merged.append((both, pieces_of(text)))
        if merged:
            self._wire.upload(merged, False, merged=True)
        return report

    def _is_edited(self, path: str, local: File) -> bool:
        if not alike(local, self._base.get(path)):
            return True
        # A folder that the run has replaced must come back before an edited file can go into it.
        run = self._run.get(path)
        return bool(local.kind == "folder" and run and run.kind != "folder") and any(
            path in parents(inner) and not alike(file, self._base.get(inner))
            for inner, file in self._local.items()
        )

    def _content(self, file: File) -> Content:
        return selection.content(self._folder, file)

    def _removed(self) -> list[str]:
        """What is gone from here, unless the run has changed it or put something into it."""
        gone = {
            path
            for path, base in self._base.items()
            if path not in self._local
            and alike(base, run := self._run.get(path))
            and (base.kind != "file" or base == run)
        }
        if not gone:
            return []
        in_use = {parent for path in self._run.keys() - gone for parent in parents(path)}
        return sorted(gone - in_use)

    def _covers_the_runs_work(self, local: File) -> bool:
        base, run = self._base.get(local.path), self._run.get(local.path)
        return not (alike(run, base) or alike(run, local) or is_in_git(local.path))

    def _merged(self, local: File, number: int) -> bytes | None:
        base, run = self._base.get(local.path), self._run.get(local.path)
        if run is None or not is_mergeable(base, run, local):
            return None
        theirs = self._wire.read(number - 1, run)
        if local.content in self._origins.made.get(local.path, ()):
            return theirs  # An apply brought the run's work here, and the run has gone on since.
        ours = self._wire.read(number, local)
        old = self._wire.read(*self._origins.uploaded[local.path]) if base else b""
        if b"\0" in old + ours + theirs:
            return None
        text, conflicts = merge(old, ours, theirs)
        return None if conflicts else text
