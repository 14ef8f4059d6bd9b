"""What the pool needs from whatever runs its containers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

from gatecell.cells.job import Server
from gatecell.config.profiles import Limits, Profile
from gatecell.errors import GatecellError

Progress = Callable[[str], None]
"""Is told of each step of long work, in one line."""


class CellFailed(GatecellError):
    """A cell did not come up, though its engine answers."""


class Broken(Exception):
    """A cell's stream ended or made no sense."""


class OutOfMemory(Broken):
    """The whole cell was killed at its memory cap, so its guest could not report."""


@dataclass(frozen=True)
class Machine:
    """What the engine has to share between cells."""

    cpus: int
    memory: int


@dataclass(frozen=True)
class Image:
    id: str
    """Of the image that the profile names, with its packages if it has any."""
    with_guest: str
    python: tuple[str, ...]
    """The command that runs the guest."""
    variables: frozenset[str]
    """The names that the image sets."""


@dataclass(frozen=True)
class Spec:
    """Everything that is fixed when a cell starts. Cells of equal specs serve the same calls."""

    image: Image
    runtime: str
    seccomp: str
    preload: tuple[str, ...]
    cpus: float
    memory: int
    pids: int
    disk: int
    server: Server | None = None
    """Started over the stream, so it is no concern of a back end."""

    def within(self, limits: Limits) -> "Spec":
        """This spec, with each cap lowered to `limits`."""
        wanted = {name: getattr(limits, name) for name in ("cpus", "memory", "pids", "disk")}
        lower = {name: cap for name, cap in wanted.items() if cap < getattr(self, name)}
        # The call waits for such a cell to start, so preloads would only cost it time and memory.
        return replace(self, preload=(), **lower) if lower else self


class Stream(Protocol):
    """The one opening of a started container."""

    id: str

    async def read(self) -> bytes:
        """The next bytes from the guest. Raises `Broken` at the end."""

    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


class Backend(Protocol):
    """Every method raises only `GatecellError`s: `Unavailable` if the engine cannot be reached."""

    async def connect(self) -> Machine:
        """Reach the engine, and refuse one that cannot enforce every limit."""

    async def ping(self) -> None:
        """Fails within seconds if the engine is down or hangs."""

    async def prepare(self, profile: Profile, progress: Progress) -> Spec:
        """Make the profile's image ready. A `Mistake` is placed within the profile."""

    async def start(self, spec: Spec) -> Stream: ...

    async def destroy(self, container: str, *, leaving: bool) -> None:
        """Returns once it is gone. `leaving`: its guest is expected to exit unaided."""

    async def sweep(self) -> None:
        """Remove this owner's containers that are not in use."""

    async def close(self) -> None:
        """Remove every container that was started through this object."""
