"""Finds the folders that ship beside the code: image recipes and seccomp profiles."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).resolve().parent


def folder(name: Literal["seccomp", "images"]) -> Path:
    """The copy inside an installed wheel, or else the one at the top of a checkout."""
    packed = _PACKAGE / "_assets" / name
    return packed if packed.is_dir() else _PACKAGE.parent.parent / name
