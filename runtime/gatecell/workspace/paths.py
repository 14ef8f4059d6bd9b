"""Which names a workspace can hold, and where a path leads once its links are followed."""

from collections.abc import Callable

from gatecell.errors import BadRequest, GatecellError
from gatecell.guest import layout
from gatecell.guest.records import LONGEST_PATH, LONGEST_TARGET
from gatecell.workspace.tree import Tree, shown

_ROOT = layout.WORKSPACE[1:].encode()
_LONGEST_NAME = 255
_MOST_LINKS = 40


class Unresolvable(GatecellError):
    """The message goes on from the path, as in "'../a' leads outside the workspace"."""


def require_path(path: bytes) -> bytes:
    names = path.split(b"/")
    if b"" in names or b"." in names or b".." in names or b"\0" in path:
        raise BadRequest(
            f"{shown(path)} is not a plain relative path: write it like 'src/main.py', with no"
            " '.', '..', NUL or empty name."
        )
    if len(path) > LONGEST_PATH or max(map(len, names)) > _LONGEST_NAME:
        raise BadRequest(
            f"{shown(path)} is too long: a path may have {LONGEST_PATH} bytes, and each of its"
            f" names {_LONGEST_NAME}."
        )
    return path


def require_target(path: bytes, target: bytes) -> bytes:
    if not 0 < len(target) <= LONGEST_TARGET or b"\0" in target:
        raise BadRequest(
            f"The link {shown(path)} needs a target of 1 to {LONGEST_TARGET} bytes, with no NUL."
        )
    return target


def resolve(tree: Tree, path: bytes, readable: Callable[[bytes], bool]) -> bytes:
    """The path with no link, `.` or `..` left in it; empty for the root. It need not exist."""
    reached: list[bytes] = []
    pending = _steps(path, reached, "")
    through, links = "", 0
    while pending:
        name = pending.pop()
        if name == b"..":
            if not reached:
                raise Unresolvable(f"leads outside the workspace{through}")
            reached.pop()
            continue
        here = b"/".join((*reached, name))
        entry = tree.entries.get(here)
        # A link that the caller may not read is in no cell, and its target must stay unknown.
        if entry is None or not entry.is_link or not readable(here):
            reached.append(name)
            continue
        through, links = f" through the link {shown(here)}", links + 1
        if links > _MOST_LINKS:
            raise Unresolvable(f"goes round in circles{through}")
        pending += _steps(entry.target, reached, through)
    return b"/".join(reached)


def _steps(path: bytes, reached: list[bytes], through: str) -> list[bytes]:
    """The names to walk, last first. An absolute path sends `reached` back to the root."""
    names = [name for name in reversed(path.split(b"/")) if name not in (b"", b".")]
    if path.startswith(b"/"):
        if not names or names.pop() != _ROOT:
            raise Unresolvable(f"leads outside the workspace{through}")
        reached.clear()
    return names
