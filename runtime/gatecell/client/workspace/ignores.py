"""Which paths of a folder git would ignore, whether or not it is a repository."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from gatecell.client.workspace import git
from gatecell.client.workspace.folder import Folder, Obstructed, joined, parents
from gatecell.errors import GatecellError


class _Rule(NamedTuple):
    base: str
    """The absolute path of the folder that it is about, with a closing slash."""
    regex: re.Pattern[str]
    ignores: bool
    folders_only: bool

    def matches(self, absolute: str, is_folder: bool) -> bool:
        match = self.regex.search(absolute[len(self.base) :])
        # pathspec also matches what is inside a matching folder, and marks that with a group.
        return bool(match and not match.lastgroup and (is_folder or not self.folders_only))


class Ignores:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._rules: dict[str, list[_Rule]] = {}
        self._folders: dict[str, bool] = {}

    def covers(self, path: str, is_folder: bool) -> bool:
        return self._matched(path, is_folder) and path not in self._tracked

    def _matched(self, path: str, is_folder: bool) -> bool:
        parent = path.rpartition("/")[0]
        if parent and parent not in self._folders:
            self._folders[parent] = self._matched(parent, True)
        if parent and self._folders[parent]:
            return True
        if ".git" in path.split("/"):
            return False
        return _decide(self._rules_in(parent), f"{self._folder.root}/{path}", is_folder)

    def _rules_in(self, path: str) -> list[_Rule]:
        if path not in self._rules:
            root = self._folder.root
            outer = self._rules_in(path.rpartition("/")[0]) if path else _from_outside(root)
            own = b""
            with (
                suppress(FileNotFoundError, IsADirectoryError, Obstructed),
                self._folder.open(joined(path, ".gitignore")) as file,
            ):
                own = file.read()
            self._rules[path] = [*outer, *_parse(root / path, own)]
        return self._rules[path]

    @cached_property
    def _tracked(self) -> set[str]:
        files = git.tracked(self._folder.root)
        return {path for file in files for path in (file, *parents(file))}


def _decide(rules: list[_Rule], absolute: str, is_folder: bool) -> bool:
    return next((r.ignores for r in reversed(rules) if r.matches(absolute, is_folder)), False)


def _from_outside(root: Path) -> list[_Rule]:
    """The user's rules, the repository's, and those of the folders between its top and `root`."""
    line = [root, *root.parents]
    top = next((folder for folder in line if os.path.lexists(folder / ".git")), root)
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))
    users = top / (git.setting(root, "core.excludesFile") or settings / "git/ignore")
    repositorys = git.own_file(root, "info/exclude") or top / ".git/info/exclude"
    rules = [*_parse(top, _read(users)), *_parse(top, _read(repositorys))]
    for folder in reversed(line[: line.index(top)]):
        rules += _parse(folder.parent, _read(folder.parent / ".gitignore"))
        if _decide(rules, str(folder), True):
            return []  # The user has named an ignored folder, and so wants what is in it.
    return rules


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""


def _parse(folder: Path, text: bytes) -> Iterator[_Rule]:
    # Git finds no rule in such a file, and so what it names would be uploaded.
    if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise GatecellError(f"An ignore file for {folder} is UTF-16 text; save it as UTF-8.")
    for written in re.split(r"\r?\n", os.fsdecode(text).removeprefix("\ufeff")):
        line = written.rstrip(" ").removesuffix("/") if written.rstrip(" ")[-1:] == "/" else written
        with suppress(ValueError, re.error):  # Git passes over a line that it cannot read.
            for pattern in GitIgnoreSpec.from_lines([line]).patterns:
                if pattern.regex and pattern.include is not None:
                    yield _Rule(f"{folder}/", pattern.regex, pattern.include, line != written)
