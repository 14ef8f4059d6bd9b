"""The one matcher of path globs. They read as in a .gitignore, and match in linear time.

`*`, `?` and `[a-z]` stay within one name, `**` spans folders and `{a,b}` is either. A glob with
no slash before its end matches at any depth. A denied folder covers what is in it.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import re2  # type: ignore[import-untyped]

from gatecell.errors import GatecellError

WORKSPACE = "/workspace"

_TOKEN = re.compile(r"\\.|\[[!^]?[^\]\[/]+\]|\{[^{}/]*,[^{}/]*\}|\*+|.", re.DOTALL)
_INSIDE = "(?:/.*)?"


class BadGlob(GatecellError, ValueError):
    """A glob that could not mean what its writer hoped."""

    def __init__(self, glob: str, fix: str) -> None:
        super().__init__(f"{glob!r} is not a usable glob: {fix}")
        self.glob = glob
        self.fix = fix


class Globs:
    """The paths that some glob of `allow` matches and no glob of `deny` does."""

    def __init__(self, allow: Sequence[str] = ("**",), deny: Sequence[str] = ()) -> None:
        self._allowed = _however_accented(allow, denies=False)
        self._denied = _however_accented(deny, denies=True)

    def permits(self, path: str) -> bool:
        """`path` is relative to the workspace, or absolute and under it."""
        inside = relative(path)
        if inside is None:
            return False
        rooted = "" if inside == "." else "/" + inside
        return self._allowed(rooted) and not self._denied(rooted)


def relative(path: str) -> str | None:
    """The canonical form of a path in the workspace, `.` for its root; None if it leads outside."""
    names = path.split("/")
    if "" not in names and "." not in names and ".." not in names:
        return path
    names = [name for name in names if name not in ("", ".")]
    if path.startswith("/") and (not names or names.pop(0) != WORKSPACE[1:]):
        return None
    kept: list[str] = []
    for name in names:
        if name != "..":
            kept.append(name)
        elif kept:
            kept.pop()
        else:
            return None
    return "/".join(kept) or "."


def expression(glob: str) -> str:
    """The RE2 expression for exactly the paths that `glob` spells, each with a leading slash."""
    names = glob.removeprefix("/").split("/")
    if "." in names or ".." in names or "" in names[:-1]:
        raise BadGlob(glob, "write it without '.', '..' or '//'")
    pattern = "".join(_INSIDE if name == "**" else "/" + _name(name, glob) for name in names)
    if "[" in glob:
        try:
            _compiled(pattern)
        except re2.error:
            raise BadGlob(glob, "write a range from low to high, like [a-z]") from None
    return pattern


def any_of(expressions: Iterable[str]) -> Callable[[str], bool]:
    """Whether a text matches one of the RE2 `expressions` in full."""
    choices = tuple(expressions)
    if not choices:
        return lambda _: False
    if _INSIDE in choices:
        return lambda text: text[:1] in ("", "/")
    return _compiled("|".join(choices))


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> Callable[[str], bool]:
    options = re2.Options()
    options.dot_nl, options.log_errors = True, False
    # A set reports only whether it matched, which spares the search for offsets.
    patterns = re2.Set.FullMatchSet(options)
    patterns.Add(pattern)
    patterns.Compile()
    return lambda text: bool(patterns.Match(text.encode(errors="replace")))


def _however_accented(globs: Sequence[str], *, denies: bool) -> Callable[[str], bool]:
    """macOS may store `é` as `e` and an accent, in a file's name or in the text of a glob."""
    spellings = dict.fromkeys([*globs, *map(_composed, globs)])
    matches = any_of(_in_workspace(glob, denies=denies) for glob in spellings)
    return lambda path: matches(path) or (not path.isascii() and matches(_composed(path)))


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _in_workspace(glob: str, *, denies: bool) -> str:
    if not glob or glob.startswith("!"):
        raise BadGlob(glob, "name a path, and put what is left out under `deny`")
    body = re.sub(rf"^(?:{WORKSPACE}|\.)(?=/|$)", "", glob)
    if not body.strip("/"):
        return _INSIDE
    folder, body = body.endswith("/"), body.rstrip("/")
    try:
        pattern = expression(body if "/" in body or body == "**" else "**/" + body)
    except BadGlob as error:
        raise BadGlob(glob, error.fix) from None
    # Allowing `*.md` must not allow whatever is put into a folder named `x.md`.
    named = not re.search(r"[*?\[]", body.rpartition("/")[2])
    covers = (denies or folder or named) and not pattern.endswith(_INSIDE)
    return pattern + _INSIDE if covers else pattern


def _name(name: str, glob: str) -> str:
    parts = []
    for token in _TOKEN.findall(name):
        if token in ("[", "{", "}", "\\"):
            raise BadGlob(glob, f"close the {token!r}, or put a backslash before it")
        if token[0] in "*?":
            parts.append("[^/]" if token == "?" else "[^/]*")
        elif token[0] == "{":
            parts.append(f"(?:{'|'.join(_name(one, glob) for one in token[1:-1].split(','))})")
        elif token[0] == "[":
            negated = token[1] in "!^"
            members = (c if c == "-" else re2.escape(c) for c in token[1 + negated : -1])
            parts.append(f"[{'^' * negated}{''.join(members)}{re2.escape('/') * negated}]")
        else:
            parts.append(re2.escape(token[-1]))
    return "".join(parts)
