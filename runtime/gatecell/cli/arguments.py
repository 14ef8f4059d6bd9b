"""Reads a tool's arguments from the words of a command."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

import typer

from gatecell.units import format_size


def from_words(words: Iterable[str]) -> dict[str, str]:
    """Reads `NAME=VALUE` and `NAME@FILE`. What follows `=` is literal, however it starts."""
    found: dict[str, tuple[str, str]] = {}
    for word in words:
        if not (match := re.fullmatch(r"([^=@]+)([=@])(.*)", word, re.DOTALL)):
            raise typer.BadParameter(f"write {word!r} as NAME=VALUE, or NAME@FILE to read a file.")
        if match[1] in found:
            raise typer.BadParameter(f"{match[1]!r} is given twice.")
        found[match[1]] = match[2], match[3]
    if list(found.values()).count(("@", "-")) > 1:
        raise typer.BadParameter("only one argument can come from standard input.")
    return {name: rest if sign == "=" else _read(rest) for name, (sign, rest) in found.items()}


def from_json(text: str) -> str:
    """JSON text for the gate to parse, or `@FILE` for a file of it. No JSON starts with `@`."""
    return _read(text[1:]) if text.startswith("@") else text


def _read(name: str) -> str:
    from gatecell.v1.statuses import MAX_REQUEST

    try:
        with sys.stdin.buffer if name == "-" else Path(name).expanduser().open("rb") as file:
            content = file.read(MAX_REQUEST + 1)
        if len(content) > MAX_REQUEST:
            raise typer.BadParameter(f"{name!r} is past the limit of {format_size(MAX_REQUEST)}.")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise typer.BadParameter(f"{name!r} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise typer.BadParameter(f"{name!r} is not UTF-8 text.") from None
