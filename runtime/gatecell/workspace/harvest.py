"""Turns the records that a cell sends into a snapshot. Everything here blocks."""

import stat
import time

from gatecell.guest import records
from gatecell.workspace.access import Access
from gatecell.workspace.inputs import Inputs
from gatecell.workspace.intake import Intake
from gatecell.workspace.reports import MOST_LISTED
from gatecell.workspace.tree import Delta, Entry, Tree

NOT_WRITABLE = "this caller may not write there"
_KEPT = (records.FILE, records.FOLDER, records.LINK)
_SPECIAL = {stat.S_IFIFO: "it is a FIFO", stat.S_IFSOCK: "it is a socket"}


class Harvest:
    def __init__(self, intake: Intake) -> None:
        self.skipped: dict[bytes, str] = {}
        self.rejected: list[bytes] = []
        self._intake = intake
        self._reader = records.Reader()

    def feed(self, data: bytes) -> None:
        for item in self._reader.feed(data):
            if isinstance(item, memoryview):
                self._intake.write(item)
                continue
            path, mode, mtime, size, target = item
            kind = stat.S_IFMT(mode)
            self._intake.add(path, Entry(mode, mtime, size, b"", target) if kind in _KEPT else None)
            if kind not in _KEPT and mode != records.GONE and len(self.skipped) < MOST_LISTED:
                self.skipped[path] = _SPECIAL.get(kind, "it is a special file")

    def delta(self, base: Tree, loaded: Tree, inputs: Inputs, access: Access) -> Delta:
        """What to change in `base`, given that the cell began with `loaded`."""
        self._reader.finish()

        def is_change(path: bytes, new: Entry | None) -> bool:
            if new is None:
                return path not in inputs.files
            return (old := loaded.entries.get(path)) is None or not old.equals(new)

        changes = {path: new for path, new in self._intake.received.items() if is_change(path, new)}
        delta, self.rejected = access.sift(base, base.completed(changes, time.time_ns()))
        self.skipped |= dict.fromkeys(self.rejected, NOT_WRITABLE)
        return delta
