"""Profiles: an image with its limits, and the capacity that all profiles share."""

from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from gatecell.config.baked import Baked
from gatecell.config.base import LocalPath, Section
from gatecell.config.quantities import Duration, Size
from gatecell.units import KIB, MIB, format_size

_LEAST = {"memory": 32 * MIB, "disk": MIB}


class Limits(Section):
    """The caps on one cell."""

    cpus: float = Field(default=1.0, ge=0.05)
    """CPUs; a fraction is allowed."""
    memory: Size = 512 * MIB
    """Memory, files included."""
    pids: int = Field(default=128, ge=8)
    """Processes and threads."""
    disk: Size = 256 * MIB
    """Files."""
    timeout: Duration = 30.0
    """Wall-clock time from the tool's start."""
    output: Size = Field(default=MIB, le=64 * MIB)
    """Kept of stdout, and again of stderr."""

    @field_validator("memory", "disk")
    @classmethod
    def _fits_a_tool(cls, size: int, info: ValidationInfo) -> int:
        least = _LEAST[str(info.field_name)]
        if size < least:
            raise ValueError(
                f"{format_size(size)} is too small: the least is {format_size(least)}"
                " (a number with no unit means bytes)"
            )
        return size

    @property
    def paths(self) -> int:
        """How many files and folders the disk holds, with its root."""
        return max(self.disk // (4 * KIB), 1024)


class Profile(Section):
    image: str = Field(min_length=1)
    """The image of its cells, like gatecell/python."""
    warm: int = Field(default=2, ge=0)
    """Cells that are kept ready."""
    preload: tuple[Annotated[str, Field(pattern=r"^\w+(\.\w+)*$")], ...] = ()
    """Python modules that are imported before the call arrives."""
    limits: Limits = Limits()
    """The caps on one cell."""
    seccomp: LocalPath | None = None
    """A seccomp profile in Docker's format, in place of ours."""
    runtime: Literal["runc", "runsc"] = "runc"
    """`runsc` puts gVisor's kernel between a tool and the host's."""
    packages: Baked = Baked()
    """Installed into a cached layer over the image."""


class Capacity(Section):
    """How much work one server takes on."""

    cells: int | None = Field(default=None, ge=1)
    """Cells alive at once; by default, what the engine's memory and CPUs can hold."""
    queue: int = Field(default=256, ge=0)
    """Calls that may wait for a cell."""
