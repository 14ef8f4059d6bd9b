"""What the user's own git says about a folder. With no git or no repository, it says nothing."""

import os
import subprocess
from pathlib import Path


def tracked(folder: Path) -> list[str]:
    return _ask(folder, "ls-files", "-z").split("\0")[:-1]


def setting(folder: Path, key: str) -> str:
    return _ask(folder, "config", "--path", "--get", key).removesuffix("\n")


def own_file(folder: Path, name: str) -> Path | None:
    """Where git keeps `name`, such as `hooks`, which settings and worktrees can move."""
    found = _ask(folder, "rev-parse", "--git-path", name).removesuffix("\n")
    return Path(os.path.realpath(folder / found)) if found else None


def included(folder: Path) -> list[Path]:
    """The files that git's settings take in, whether or not they exist yet."""
    keys = r"^include(if\..*)?\.path$"
    found = _ask(folder, "config", "-z", "--show-origin", "--path", "--get-regexp", keys)
    top = folder / _ask(folder, "rev-parse", "--show-cdup").removesuffix("\n")
    fields = found.split("\0")
    return [
        (top / origin.removeprefix("file:")).parent / line.partition("\n")[2]
        for origin, line in zip(fields[::2], fields[1::2], strict=False)
    ]


def _ask(folder: Path, *words: str) -> str:
    # A repository's settings can name a monitor, which listing its files would start.
    command = ["git", "-C", str(folder), "-c", "core.fsmonitor=", *words]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    except OSError:
        return ""
    return "" if done.returncode else os.fsdecode(done.stdout)
