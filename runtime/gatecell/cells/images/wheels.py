"""Fetches an image's Python packages with the operator's own pip.

Its index, certificates, proxy and credentials thereby apply, and none of them reaches the engine.
"""

import importlib.util
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from gatecell.cells.images.transfer import run

# What Debian trixie has.
_PYTHON = "3.13"
_GLIBC_MINOR = 41


def fetch(requirements: Path, architecture: str, folder: Path) -> None:
    """The wheels for one of our recipes, whose list is whole."""
    names = [*(f"manylinux_2_{minor}" for minor in range(_GLIBC_MINOR, 16, -1)), "manylinux2014"]
    platforms = [f"{name}_{architecture}" for name in names]
    download(["--no-deps", f"--requirement={requirements}"], _PYTHON, platforms, folder)


def download(wanted: Sequence[str], python: str, platforms: Sequence[str], folder: Path) -> bool:
    """Fills `folder`. With no pip here it is left unmade, and the build does the downloading."""
    if importlib.util.find_spec("pip"):
        pip = [sys.executable, "-m", "pip"]
    elif program := shutil.which("pip3"):
        pip = [program]
    else:
        return False
    run(
        f"download the packages ({' '.join(wanted)})",
        *pip,
        "download",
        "--no-input",
        "--only-binary=:all:",
        "--implementation=cp",
        f"--python-version={python}",
        *(f"--platform={platform}" for platform in platforms),
        f"--dest={folder}",
        *wanted,
    )
    return True
