"""Reads back the files of JSON Lines that the log's commands write: exports and checkpoints."""

from collections.abc import Iterator
from pathlib import Path

from gatecell.errors import GatecellError


def numbered(file: Path) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, without their ends."""
    try:
        with file.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                # Files that were joined may each have begun with a mark.
                if text := line.decode("utf-8-sig").strip():
                    yield number, text.encode()
    except OSError as error:
        raise GatecellError(f"{file} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise GatecellError(f"{file}:{number}: not UTF-8 text; save the file as UTF-8.") from None
