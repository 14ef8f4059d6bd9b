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
from gatecell.client.workspace.mending import Known, mend
from gatecell.client.workspace.merging import alike
from gatecell.client.workspace.values import File, Synced
from gatecell.client.workspace.wire import Wire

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
        self._mended = 0
        self._replaced: dict[str, int] = {}
        """Clashes that no sync has reported yet."""

    def sync(self, wire: Wire) -> Synced:
        if time.monotonic() < self._trusted_until and self._stamped(self._stamps) == self._stamps:
            return Synced()
        self._trusted_until = 0
        with Folder(self.root) as folder:
            settled = self._scan(folder)
            paths = self._send(wire, folder)
        self._trusted_until = time.monotonic() + _TRUSTED_FOR if settled else 0
        replaced, self._replaced = self._replaced, {}
        return Synced(paths, replaced)

    def _send(self, wire: Wire, folder: Folder) -> int:
        known = Known.at(wire)
        # A sync may have been cut off after its upload, which then covers the run's work.
        if known.just_uploaded and known.number != self._mended:
            self._mend(wire, Known.at(wire, known.number - 1), known.just_uploaded)
            known = Known.at(wire)
        edits = _Edits(known, self._files)
        edited, removed = edits.edited(), edits.removed()
        if edited or removed:
            sent = ((file, selection.content(folder, file)) for file in edited)
            number = wire.upload(sent, False, removed=removed).number
            if known.number != number - 1:  # A call ended first, and may have changed these files.
                known = Known.at(wire, number - 1)
            self._mend(wire, known, edited)
        return len(edited) + len(removed)

    def _mend(self, wire: Wire, before: Known, uploaded: list[File]) -> None:
        self._replaced |= mend(wire, before, uploaded)
        self._mended = before.number + 1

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


class _Edits:
    """What has happened to the folder since it was last uploaded."""

    def __init__(self, known: Known, local: dict[str, File]) -> None:
        self._run, self._base, self._local = known.run, known.base, local

    def edited(self) -> list[File]:
        fresh = {path for path, file in self._local.items() if self._is_fresh(file)}
        # A folder that the run has replaced must come back before an edited file can go into it.
        above = {parent for path in fresh for parent in parents(path)}
        fresh |= {path for path in above if (run := self._run.get(path)) and run.kind != "folder"}
        return [file for path, file in self._local.items() if path in fresh]

    def removed(self) -> list[str]:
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

    def _is_fresh(self, local: File) -> bool:
        if not (base := self._base.get(local.path)) or not alike(local, base):
            return True
        # The run removed it, and the person has put it back after an apply.
        missing = local.kind == "file" and local.path not in self._run
        return missing and local.mtime_ns != base.mtime_ns
