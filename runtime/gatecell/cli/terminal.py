"""Prints for people and for programs. All text is escaped here, and none is read as markup."""

import json
import os
import sys
import time
from collections.abc import Iterable, Sequence

import typer

from gatecell.display import escape


def say(text: str, colour: str | None = None) -> None:
    """One line on standard error, which leaves standard output to the command's result."""
    typer.echo(paint(escape(text), colour), err=True)


def paint(shown: str, colour: str | None) -> str:
    """Colours text that is already escaped. `typer.echo` drops the colour in a pipe."""
    return typer.style(shown, fg=colour) if colour and not os.environ.get("NO_COLOR") else shown


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str) -> None:
    """One line a row, nothing cut. Only the last column may be long. `empty` is said for no rows."""
    body = [[escape("" if cell is None else str(cell)) or "-" for cell in row] for row in rows]
    if not body:
        say(empty)
        return
    lines = [[heading.upper() for heading in headings], *body]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join([*map(str.ljust, line[:-1], widths), line[-1]]))


def print_json(value: object) -> None:
    """In ASCII, so that no character in it means anything to a terminal."""
    print(json.dumps(value, indent=2 if sys.stdout.isatty() else None))


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
