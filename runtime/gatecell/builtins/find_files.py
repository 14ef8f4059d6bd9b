"""The `list_files` and `search_files` builtins. The server hands them `glob` as an expression."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

_MOST_PATHS = 1000
_MOST_MATCHES = 200
_WIDEST = 300
_NOT_ENTERED = (
    ".git .hg .svn .packages .venv .tox node_modules __pycache__ .mypy_cache .pytest_cache"
    " .ruff_cache"
)


def list_files(path: str = ".", recursive: bool = False, glob: str | None = None) -> str:
    lines: list[str] = []
    for found in _walk(path, recursive or bool(glob), glob):
        if len(lines) == _MOST_PATHS:
            lines.append("[There are more. List one folder, or give a glob.]")
            break
        if os.path.islink(found):
            lines.append(f"{_shown(found)} -> {_shown(os.readlink(found))}")
        else:
            lines.append(_shown(found) + "/" * os.path.isdir(found))
    return "\n".join(lines) or ("[No file matches.]" if glob else "[The folder is empty.]")


def search_files(
    pattern: str,
    path: str = ".",
    glob: str | None = None,
    literal: bool = False,
    ignore_case: bool = False,
) -> str:
    find = _finder(pattern, literal, ignore_case)
    lines: list[str] = []
    for found in _walk(path, True, glob):
        for number, line in _matches(found, find):
            if len(lines) == _MOST_MATCHES:
                return "\n".join(lines) + "\n[There are more. Narrow the pattern, path or glob.]"
            lines.append(f"{_shown(found)}:{number}:{line}")
    return "\n".join(lines) or "[No line matches.]"


def _finder(pattern: str, literal: bool, ignore_case: bool) -> Callable[[str, int], int]:
    if not ignore_case and (literal or set(pattern).isdisjoint(".^$*+?{}[]\\|()")):
        return lambda text, start: text.find(pattern, start)
    import re  # It takes longer to import than most searches take.

    try:
        search = re.compile(re.escape(pattern) if literal else pattern, re.M | re.I * ignore_case)
    except re.error as error:
        sys.exit(f"The pattern is not a regular expression: {error}. Fix it, or set literal.")
    return lambda text, start: match.start() if (match := search.search(text, start)) else -1


def _matches(path: str, find: Callable[[str, int], int]) -> Iterator[tuple[int, str]]:
    try:
        file = open(path, "rb", opener=_no_link)  # noqa: SIM115
    except OSError:
        return  # A link, a folder, or a file whose mode forbids reading.
    with file:
        number = 1
        while (block := file.read(1 << 18) + file.readline(1 << 24)) and b"\0" not in block:
            text, at = block.decode(errors="replace").replace("\r\n", "\n"), 0
            while at < len(text) and 0 <= (hit := find(text, at)) <= len(text) - (text[-1] == "\n"):
                start, end = text.rfind("\n", 0, hit) + 1, text.find("\n", hit) + 1 or len(text)
                number += text.count("\n", at, start)
                left = start if end - start <= _WIDEST else max(start, hit - _WIDEST // 2)
                yield number, text[left : min(end, left + _WIDEST)].rstrip("\n")
                number += text[end - 1] == "\n"
                at = end
            number += text.count("\n", at)


def _no_link(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW)


def _walk(top: str, recursive: bool, glob: str | None) -> Iterator[str]:
    if not os.path.lexists(top):
        sys.exit(f"{top} does not exist. List the folder above it to see what does.")
    if not os.path.isdir(top):
        return iter([top])
    prefix = "" if top == "." else top + "/"
    paths = _inside(prefix, recursive, set(_NOT_ENTERED.split()))
    if not glob:
        return paths
    import re

    # A glob may start at the top of the workspace or at the folder.
    fits = re.compile(glob, re.DOTALL).fullmatch
    return (path for path in paths if fits("/" + path) or fits("/" + path[len(prefix) :]))


def _inside(prefix: str, recursive: bool, not_entered: set[str]) -> Iterator[str]:
    try:
        entries = sorted(os.scandir(prefix or "."), key=lambda entry: entry.name)
    except PermissionError:
        print(f"{_shown(prefix)} cannot be read: its mode forbids that.", file=sys.stderr)
        return
    for entry in entries:
        yield prefix + entry.name
        if recursive and entry.is_dir(follow_symlinks=False) and entry.name not in not_entered:
            yield from _inside(f"{prefix}{entry.name}/", True, not_entered)


def _shown(path: str) -> str:
    return path if path.isprintable() else repr(path)
