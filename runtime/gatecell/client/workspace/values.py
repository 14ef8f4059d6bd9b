"""What a workspace's methods return. Paths come from a model: escape them before showing them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal["file", "folder", "link"]
Progress = Callable[[int, int], object]
"""Is told the bytes done and the bytes in all, possibly from another thread."""


class File(NamedTuple):
    path: str
    """As from `os.fsdecode`, so any legal name fits."""
    kind: Kind
    mode: int = 0o644
    mtime_ns: int = 0
    size: int = 0
    sha256: bytes = b""
    target: str = ""

    @property
    def content(self) -> tuple[Kind, bytes | str]:
        """Equal for two files that differ at most in path, mode and time."""
        return self.kind, self.sha256 if self.kind == "file" else self.target


class Change(NamedTuple):
    kind: str
    """added, modified, removed or touched."""
    file: File


class Snapshot(NamedTuple):
    number: int
    cause: str
    """call, upload, restore or fork."""
    created: float
    call_id: str
    tool: str
    source: int
    """For a restore or a fork, the snapshot whose files it has."""
    source_run_id: str
    files: int
    size: int
    changed: int
    merged: bool
    """For an upload, whether it is the run's own work, merged with the upload before."""
    changes: list[Change]


class Skipped(NamedTuple):
    path: str
    reason: str


@dataclass
class Transfer:
    snapshot: int = 0
    files: int = 0
    size: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """Local edits that a download left as they were."""


@dataclass
class Synced:
    paths: int = 0
    """How many were uploaded or removed."""
    replaced: dict[str, int] = field(default_factory=dict)
    """Where a local edit took the place of the run's work, and the snapshot that still has that."""


class Step(NamedTuple):
    path: str
    action: Literal["add", "update", "merge", "remove", "conflict"]
    note: str = ""


@dataclass
class Applied:
    snapshot: int
    steps: list[Step] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    @property
    def conflicts(self) -> list[Step]:
        return [step for step in self.steps if step.action == "conflict"]
