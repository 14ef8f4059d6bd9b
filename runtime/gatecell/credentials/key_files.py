"""Writes a file of private keys."""

import os
import tempfile
from pathlib import Path


def replace(file: Path, content: bytes) -> None:
    """For its owner's eyes only, in one step, and on disk when this returns."""
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
        draft.write(content)
        draft.flush()
        os.fsync(draft.fileno())
    os.replace(draft.name, file)
    folder = os.open(file.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
