"""The folder of a user's personal server, through which that server and its users find each other.

The server holds one lock for as long as it lives, and each user shares another. The kernel frees
both when a process dies, so nothing stale is ever trusted.
"""

import fcntl
import json
import os
import tempfile
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import IO, Any

from gatecell.errors import GatecellError

ALIVE, USERS = "personal.lock", "users.lock"
STATUS, KEYS, LAST_CONFIG = "status.json", "keys.json", "config.json"
LOG = "server.log"
LINGER = 5.0
"""How long the server outlasts its users: enough for a client that restarts to find warm cells."""
STARTER = Path(str(files("gatecell") / "config/starter.yaml"))


@dataclass
class Status:
    """What the server says of itself. It has an `address` once it serves."""

    pid: int
    config: str
    version: str = ""
    callers: list[str] = field(default_factory=list)
    step: str = ""
    error: str = ""
    misconfigured: bool = False
    """Whether `error` is about the config, and so may quote it."""
    address: str = ""
    tools: dict[str, list[dict[str, str]]] = field(default_factory=dict)
    """Each caller's, for as long as the server cannot be asked."""


class Home:
    def __init__(self, folder: Path | None = None) -> None:
        named = folder or os.environ.get("GATECELL_STATE")
        self.folder = Path(named).resolve() if named else default_folder()

    @property
    def was_used(self) -> bool:
        return os.path.exists(self.folder / LAST_CONFIG)

    def make(self) -> None:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            found = self.folder.stat()
        except OSError as error:
            raise GatecellError(
                f"{self.folder} cannot be used: {error.strerror}. Name another with --state."
            ) from None
        if found.st_uid != os.getuid() or found.st_mode & 0o022:
            raise GatecellError(f"Other users can change {self.folder}. Name another with --state.")

    def open(self, name: str) -> IO[str]:
        """To append or to lock."""
        try:
            return open(self.folder / name, "a", opener=lambda to, how: os.open(to, how, 0o600))
        except OSError as error:
            raise GatecellError(f"{error.filename} cannot be written: {error.strerror}.") from None

    def take(self, name: str) -> IO[str] | None:
        """A lock that lasts until it is closed, or None if anyone holds it."""
        lock = self.open(name)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
            return None
        return lock

    def exclusively(self, name: str) -> IO[str]:
        """As `take`, but waits. The position is the file's end."""
        lock = self.open(name)
        fcntl.flock(lock, fcntl.LOCK_EX)
        lock.seek(0, os.SEEK_END)
        return lock

    def join(self) -> IO[str]:
        """The server stays up until this is closed."""
        lock = self.open(USERS)
        fcntl.flock(lock, fcntl.LOCK_SH)
        return lock

    def read(self, name: str) -> Any:
        try:
            return json.loads((self.folder / name).read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def write(self, name: str, content: object) -> None:
        """In one step, and for the owner's eyes alone."""
        target = self.folder / name
        try:
            target.parent.mkdir(mode=0o700, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=self.folder, delete=False) as draft:
                json.dump(content, draft)
            os.replace(draft.name, target)
        except OSError as error:
            raise GatecellError(f"{target} cannot be written: {error.strerror}.") from None

    def remove(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)


def default_folder() -> Path:
    return _base("XDG_STATE_HOME", ".local/state").resolve()


def own_config() -> Path:
    return _base("XDG_CONFIG_HOME", ".config") / "gatecell.yaml"


def default_config() -> Path:
    """Never a file in the working directory: a model may have written that."""
    return own_config() if os.path.lexists(own_config()) else STARTER


def _base(variable: str, default: str) -> Path:
    named = Path(os.environ.get(variable, ""))
    return (named if named.is_absolute() else Path.home() / default) / "gatecell"
