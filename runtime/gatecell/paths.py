"""Tells a file that is absent from one that cannot be reached."""

from pathlib import Path


def exists(path: Path) -> bool:
    """Raises OSError if that cannot be known. From Python 3.14, `Path.exists` then says no."""
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True
