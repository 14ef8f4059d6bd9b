"""Workspaces: how much a run may keep and for how long, and which paths a caller's tools get."""

from enum import StrEnum
from typing import Annotated

from pydantic import AfterValidator, Field

from gatecell.config.base import Section
from gatecell.config.quantities import Duration, Size
from gatecell.globs import Globs
from gatecell.units import DAY, GIB


class Use(StrEnum):
    """What a tool does with the workspace."""

    NONE = "none"
    READ = "read"
    WRITE = "write"


class Workspaces(Section):
    size: Size = 4 * GIB
    """The files of one snapshot together. They must also fit the profile that runs a call."""
    files: int = Field(default=200_000, ge=1)
    """Files, folders and links in one snapshot."""
    depth: int = Field(default=64, ge=1)
    """Names in one path."""
    history: Size = 16 * GIB
    """The content that one run has stored, over all its snapshots."""
    total: Size = 64 * GIB
    """What one caller has stored, over all its runs."""
    idle: Duration = 30 * DAY
    """How long a workspace outlasts the last use of its run."""
    preloaded: int = Field(default=8, ge=0)
    """Cells that may wait, loaded, for the next call of a run."""


def _usable(glob: str) -> str:
    Globs([glob])
    return glob


_Glob = Annotated[str, AfterValidator(_usable)]


class PathSet(Section):
    allow: tuple[_Glob, ...] = ("**",)
    """Globs of the paths that are allowed."""
    deny: tuple[_Glob, ...] = ()
    """Globs of the paths that are refused, even if `allow` has them."""


class Paths(Section):
    """What a caller's tools may see and change. What they cannot see they cannot change."""

    read: PathSet = PathSet()
    """What its tools may see."""
    write: PathSet = PathSet()
    """What its tools may change."""
