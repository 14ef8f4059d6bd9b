"""What a call may see of the workspace, and where its path arguments lead."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from gatecell.config.workspaces import Use
from gatecell.errors import BadRequest
from gatecell.gate.arguments.wording import blocked, invalid, listed, quoted
from gatecell.gate.state import Standing
from gatecell.gate.validators.dispatch import MAX_ITEMS
from gatecell.guest.layout import WORKSPACE
from gatecell.guest.records import LONGEST_PATH
from gatecell.workspace.access import Access
from gatecell.workspace.inputs import Inputs
from gatecell.workspace.paths import Unresolvable, resolve
from gatecell.workspace.tree import Tree, shown


class View(NamedTuple):
    """The files against which a call was decided."""

    snapshot: int
    version: str
    tree: Tree
    """With the input files, and still with the paths that `access` hides."""
    inputs: Inputs
    access: Access


def view_for(use: Use, standing: Standing, inputs: Inputs, access: Access) -> View | None:
    if use is Use.NONE:
        if inputs.files:
            raise invalid("This tool does not see files, so it takes no input files.")
        return None
    for path in inputs.files:
        if not access.readable(path):
            raise blocked(f"The input file {shown(path)} has a path that is not allowed.")
    try:
        tree = inputs.over(standing.tree, standing.now)
    except BadRequest as error:
        raise invalid(f"The input files do not fit: {error}") from None
    return View(standing.snapshot, standing.version, tree, inputs, access)


def resolve_paths(
    arguments: dict[str, Any], paths: Mapping[str, Use], view: View, sensitive: Collection[str]
) -> dict[str, Any]:
    """The tool gets each path as it was checked, with no link left in it."""

    def one(name: str, text: str) -> str:
        try:
            return _resolved(text, paths[name], view)
        except Unresolvable as problem:
            if name in sensitive:
                raise blocked(f"Argument {name!r} names a path that is not allowed.") from None
            raise blocked(f"Argument {name!r}: {quoted(text)} {problem}") from None

    for name in paths:
        given = arguments.get(name)
        if isinstance(given, str):
            arguments = {**arguments, name: one(name, given)}
        elif given and len(given) <= MAX_ITEMS:  # Its validator refuses a longer list.
            arguments = {**arguments, name: [one(name, item) for item in given]}
    return arguments


def _resolved(text: str, use: Use, view: View) -> str:
    access, given = view.access, text.encode()
    if len(given) > LONGEST_PATH or b"\0" in given:
        raise Unresolvable(f"holds a NUL, or is longer than the limit of {LONGEST_PATH} bytes.")
    try:
        path = resolve(view.tree, given, access.readable)
        resolved = path.decode() or "."
    except Unresolvable as problem:
        raise Unresolvable(f"{problem}. Give a path relative to {WORKSPACE}.") from None
    except UnicodeDecodeError:
        raise Unresolvable("leads through a link to a name that is not UTF-8.") from None
    if not (access.readable(path) or (use is Use.READ and _holds_readable(view, path))):
        raise Unresolvable(
            f"may not be read or written. Allowed: {listed(access.paths.read.allow)}."
        )
    if use is Use.WRITE and not access.writable(path):
        raise Unresolvable(f"may not be written. Allowed: {listed(access.paths.write.allow)}.")
    return resolved


def _holds_readable(view: View, folder: bytes) -> bool:
    inside = (path for path in view.tree.entries if path.startswith(folder + b"/"))
    return not folder or any(map(view.access.readable, inside))
