"""How much a workspace may hold: the operator's quotas, and the room in a cell."""

from dataclasses import dataclass

from gatecell.config.profiles import Limits
from gatecell.config.workspaces import Workspaces
from gatecell.errors import BadRequest
from gatecell.units import MIB, format_size
from gatecell.workspace.tree import Tree, shown

# A cell's files count against its memory, of which the guest needs some, and the kernel some for
# each path.
_GUEST = 24 * MIB
_PER_PATH = 2560
_MOST_RECORDED = 256 * MIB


class OverQuota(BadRequest):
    """The message names the quota and the key that sets it."""


@dataclass(frozen=True)
class Quota:
    settings: Workspaces
    profile: str = ""
    limits: Limits | None = None
    """Of the cells that must hold the files, if any must."""

    def require_depth(self, path: bytes) -> None:
        if path.count(b"/") >= (most := self.settings.depth):
            raise OverQuota(f"{shown(path)} is more than {most} names deep (workspaces.depth).")

    def require_fit(self, tree: Tree) -> None:
        self.require_room(len(tree.entries), tree.size, tree.footprint)

    def require_room(self, paths: int, size: int, footprint: int) -> None:
        if paths > (most := self.settings.files):
            raise OverQuota(f"A workspace may hold {most} files and folders (workspaces.files).")
        if size > (most := self.settings.size):
            raise OverQuota(f"A workspace may hold {format_size(most)} (workspaces.size).")
        self._require_cell_room(paths, footprint)

    def require_cell_holds(self, tree: Tree) -> None:
        self._require_cell_room(len(tree.entries), tree.footprint)

    def _require_cell_room(self, paths: int, footprint: int) -> None:
        if (limits := self.limits) is None:
            return
        key = f"profiles.{self.profile}.limits"
        if footprint > limits.disk:
            raise OverQuota(
                f"The files need at least {format_size(footprint)}, and a cell's disk holds"
                f" {format_size(limits.disk)} ({key}.disk)."
            )
        if paths >= limits.paths:
            raise OverQuota(
                f"A cell's disk of {format_size(limits.disk)} holds {limits.paths - 1} files and"
                f" folders ({key}.disk)."
            )
        if (memory := footprint + paths * _PER_PATH + _GUEST) > limits.memory:
            raise OverQuota(
                f"A cell keeps its files in memory, so it needs at least {format_size(memory)}, and"
                f" it has {format_size(limits.memory)} ({key}.memory)."
            )

    def require_total(self, size: int) -> None:
        if size > (most := self.settings.total):
            raise OverQuota(
                f"A caller may store {format_size(most)} over all its runs (workspaces.total)."
                " Room comes back as idle workspaces expire (workspaces.idle)."
            )

    def require_history(self, stored: int, recorded: int) -> None:
        """`recorded` is the size of the deltas, all of which are read back after a restart."""
        if stored > (most := self.settings.history):
            what = f"{format_size(most)} over all its snapshots (workspaces.history)"
        elif recorded > _MOST_RECORDED:
            what = f"{format_size(_MOST_RECORDED)} of names and modes over all its snapshots"
        else:
            return
        raise OverQuota(f"A run may store {what}. Download the files and start a new run.")
