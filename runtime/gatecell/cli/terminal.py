"""Prints for people and for programs. All text is escaped here, and none is read as markup."""

import json
import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import typer

from gatecell.display import escape


def say(text: str, colour: str | None = None) -> None:
    """One line on standard error, which leaves standard output to the command's result."""
    typer.echo(paint(escape(text), colour), err=True)


def paint(shown: str, colour: str | None) -> str:
    """Colours text that is already escaped. `typer.echo` drops the colour in a pipe."""
    return typer.style(shown, fg=colour) if colour and not os.environ.get("NO_COLOR") else shown


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str) -> None:
    """Nothing is cut, and in a pipe each row is one line. `empty` is said if there are no rows."""
    body = [[escape("" if cell is None else str(cell)) or "-" for cell in row] for row in rows]
    if not body:
        say(empty)
        return
    lines = [[heading.upper() for heading in headings], *body]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print(*_folded("  ".join([*map(str.ljust, line[:-1], widths), line[-1]])), sep="\n")


def _folded(row: str) -> Iterator[str]:
    """Left to wrap a long row, a terminal would let its text pose as the next row."""
    room, margin = max(size().columns, 20) - 1 if sys.stdout.isatty() else 2 * len(row), ""
    while row:
        piece = fitting(row, room - len(margin))
        yield margin + piece
        row, margin = row[len(piece) :], "    + "


def fitting(shown: str, room: int) -> str:
    """The start that fits. Terminals disagree on widths, so all but ASCII is taken to be wide."""
    piece = shown[:room]
    while (excess := 2 * len(piece) - len(piece.encode("ascii", "ignore")) - room) > 0:
        piece = piece[: -((excess + 1) // 2)]
    return piece


def size() -> os.terminal_size:
    """The terminal's own word comes first, since COLUMNS may be stale."""
    if sys.stdout.isatty() and all(reported := os.get_terminal_size()):
        return reported
    return shutil.get_terminal_size()


def print_json(value: object) -> None:
    """In ASCII, so that no character in it means anything to a terminal."""
    print(json.dumps(value, indent=2 if sys.stdout.isatty() else None, default=_message_as_data))


def _message_as_data(message: Any) -> dict[str, Any]:
    from google.protobuf.json_format import MessageToDict

    return MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
