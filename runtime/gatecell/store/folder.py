"""The state folder: which store it belongs to, and whether a server is using it."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gatecell import paths
from gatecell.errors import GatecellError

DATABASE = "gatecell.db"
_LOCK = "server.lock"
_SHARED = "shared-store"
"""Marks the folder of a server whose store is PostgreSQL."""


class InUse(GatecellError):
    """A server is running on this folder."""


@contextmanager
def explained(state: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GatecellError(f"The state folder {state} cannot be used: {error.strerror}.") from None


def make(state: Path, file: str) -> Path:
    """Makes the folder and an empty file in it, for their owner alone, unless they are there."""
    with explained(state):
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.close(os.open(state / file, os.O_CREAT | os.O_WRONLY, 0o600))
    return state / file


def mark_shared(state: Path) -> str:
    """Returns a name for this folder, since servers on many machines may use one path."""
    mark = make(state, _SHARED)
    with explained(state):
        if not mark.stat().st_size:
            mark.write_text(secrets.token_hex(8))
        return mark.read_text()


def require_not_shared(state: Path) -> None:
    """Or a key would be revoked, with success, in a store that no server reads."""
    with explained(state):
        if paths.exists(state / _SHARED):
            raise GatecellError(
                f"{state} is the folder of a server whose store is PostgreSQL. Name that server's"
                f" config with --config. To go back to SQLite, delete {state / _SHARED}."
            )


@contextmanager
def sole_server(state: Path) -> Iterator[None]:
    """A second server would take the first one's running calls and cells for crashed ones."""
    with make(state, _LOCK).open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InUse(
                f"Another server is using {state}. Stop it, or give this one its own --state."
            ) from None
        yield


def is_served(state: Path) -> bool:
    try:
        with (state / _LOCK).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
