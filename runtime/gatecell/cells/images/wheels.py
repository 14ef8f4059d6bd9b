"""Fetches an image's Python packages with the operator's own pip.

Its index, certificates, proxy and credentials thereby apply, and none of them reaches the engine.
"""

import importlib.util
import shutil
import sys
from pathlib import Path

from gatecell.cells.images.transfer import run

# What Debian bookworm has.
_PYTHON = "3.11"
_GLIBC_MINOR = 36


def fetch(requirements: Path, architecture: str, folder: Path) -> None:
    """Fills `folder`. With no pip here it is left unmade, and the build does the downloading."""
    if importlib.util.find_spec("pip"):
        pip = [sys.executable, "-m", "pip"]
    elif program := shutil.which("pip3"):
        pip = [program]
    else:
        return
    platforms = [f"manylinux_2_{minor}" for minor in range(_GLIBC_MINOR, 16, -1)]
    run(
        f"download the packages in {requirements}",
        *pip,
        "download",
        "--no-deps",
        "--no-input",
        "--only-binary=:all:",
        "--implementation=cp",
        f"--python-version={_PYTHON}",
        *(f"--platform={platform}_{architecture}" for platform in [*platforms, "manylinux2014"]),
        f"--requirement={requirements}",
        f"--dest={folder}",
    )
