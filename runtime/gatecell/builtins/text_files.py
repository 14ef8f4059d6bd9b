"""The `read_file` and `edit_file` builtins, which must agree on what a file's text is."""

from __future__ import annotations

import io
import os
import sys

_MOST_LINES = 2000
_MOST_TEXT = 100_000
_SAMPLE = 1024 * 1024


def read_file(path: str, start_line: int = 1, end_line: int | None = None) -> None:
    if end_line is not None and end_line < start_line:
        sys.exit(f"end_line ({end_line}) comes before start_line ({start_line}).")
    last = end_line or start_line + _MOST_LINES - 1
    with _open(path) as raw:
        encoding = _encoding(path, raw.read(_SAMPLE))
        raw.seek(0)
        text = io.TextIOWrapper(raw, encoding, "replace", "\n")
        number, room, lines, ended = 1, _MOST_TEXT, [], True
        while number <= last and (line := text.readline(_MOST_TEXT)):
            if number >= start_line:
                if len(line) > room:
                    break
                lines.append(line)
                room -= len(line)
            ended = line.endswith("\n")
            number += ended
        else:
            line = "" if end_line else text.read(1)
    shown = "".join(lines).removeprefix("\ufeff")
    if not lines and start_line > 1:
        sys.exit(f"{path} ends at line {number - ended}, before line {start_line}.")
    if line:
        where = f"Read on with start_line={number}"
        if not ended:
            where = f"Line {number} is too long to show whole: read it with code"
        shown += f"\n[The file goes on; it has {os.path.getsize(path)} bytes. {where}.]\n"
    print(shown, end="")


def edit_file(path: str, old_text: str, new_text: str, replace_all: bool = False) -> str:
    with _open(path) as file:
        data = file.read()
    encoding = _encoding(path, data)
    try:
        text = data.decode(encoding, "surrogateescape")
        old, new = _with_endings_of(text, old_text, new_text)
        if not (count := text.count(old)):
            sys.exit(f"old_text is not in {path}. {_near_miss(text, old_text)}")
        first = text.find(old)
        if not replace_all and text.find(old, first + 1) >= 0:
            sys.exit(
                f"old_text is in {path} more than once (at lines {_lines_of(text, old)})."
                " Include more of the text around it, or set replace_all."
            )
        if old == new:
            sys.exit("old_text and new_text are the same, so there is nothing to change.")
        data = text.replace(old, new).encode(encoding, "surrogateescape")
        with open(path, "wb") as edited:
            edited.write(data)
    except UnicodeError:
        sys.exit(f"{path} is in {encoding}, which cannot hold this text. Nothing was changed.")
    except OSError as error:
        sys.exit(f"{path} cannot be written: {error.strerror}.")
    line = text.count("\n", 0, first) + 1
    return f"Edited {path} " + (f"at line {line}." if count == 1 else f"in {count} places.")


def _open(path: str) -> io.BufferedReader:
    try:
        return open(path, "rb")
    except IsADirectoryError:
        sys.exit(f"{path} is a folder. List it to see its files.")
    except (FileNotFoundError, NotADirectoryError):
        sys.exit(f"{path} does not exist. List its folder to see what does.")
    except OSError as error:
        sys.exit(f"{path} cannot be read: {error.strerror}.")


def _encoding(path: str, start: bytes) -> str:
    """One that gives back the same bytes. Latin-1 does so for whatever is not Unicode."""
    if marked := {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}.get(start[:2]):
        return marked
    if b"\0" in start[:8192]:
        size = os.path.getsize(path)
        sys.exit(f"{path} is not text ({size} bytes, starting {start[:16]!r}). Use code on it.")
    try:
        start.decode()
    except UnicodeDecodeError as error:
        if error.reason != "unexpected end of data" or len(start) != _SAMPLE:
            return "latin-1"
    return "utf-8"


def _with_endings_of(text: str, old: str, new: str) -> tuple[str, str]:
    """Models write \\n whatever the file has."""
    crlf_old, crlf_new = (part.replace("\r\n", "\n").replace("\n", "\r\n") for part in (old, new))
    if crlf_old not in text:
        return old, new
    end = text.find("\n", text.find(crlf_old))
    end = end if end >= 0 else text.rfind("\n")
    return (crlf_old, crlf_new) if end > 0 and text[end - 1] == "\r" else (old, new)


def _lines_of(text: str, old: str) -> str:
    lines: list[str] = []
    at = -1
    while len(lines) < 10 and (at := text.find(old, at + 1)) >= 0:
        lines.append(str(text.count("\n", 0, at) + 1))
    return ", ".join(lines)


def _near_miss(text: str, old: str) -> str:
    from difflib import get_close_matches

    lines, wanted = text.split("\n", 20_000)[:20_000], old.strip().split("\n")
    bare = [line.strip()[:200] for line in lines]
    if not (close := get_close_matches(wanted[0].strip()[:200], bare, 1)):
        return "Read the file again and copy the text exactly."
    words = set(map(str.strip, wanted))
    starts = (at for at, line in enumerate(bare) if line == close[0])
    at = max(starts, key=lambda at: len(words.intersection(bare[at : at + len(wanted)])))
    shown = "\n".join(lines[at : at + len(wanted)])[:4000]
    return f"Whitespace counts too. The closest text starts at line {at + 1}:\n{shown}"
