"""Makes a schema refuse what it does not declare, and flattens its root for model APIs."""

from collections.abc import Iterator
from typing import Any

from gatecell.gate.arguments.dialect import Node, branches, family

_OPENINGS = ("additionalProperties", "unevaluatedProperties")
_KEPT_AT_ROOT = ("title", "description", "patternProperties", "minProperties", "maxProperties")


def close(node: Any, *, root: bool = False) -> None:
    """Closes, in place, each object that declares properties and says nothing about others.

    Nothing under `if`, `not` or `contains` is closed: there, matching less would allow more.
    """
    if not isinstance(node, dict):
        return
    members = list(family(node))
    alternatives = node.get("anyOf") or node.get("oneOf") or ()
    if not root and "properties" not in node and 0 < len(alternatives) == len([*branches(node)]):
        for branch in alternatives:
            close(branch)
        members = [node]
    elif (root or any("properties" in member for member in members)) and not any(
        key in member for member in members for key in _OPENINGS
    ):
        # `additionalProperties` cannot see what a branch declares.
        node["additionalProperties" if len(members) == 1 else "unevaluatedProperties"] = False
    for member in members:
        for name, child in member.get("properties", {}).items():
            # A branch that restates an object only narrows the one that `node` declares.
            if member is node or not _declares(node.get("properties", {}).get(name)):
                close(child)
        for child in _other_children(member):
            close(child)


def _declares(node: Any) -> bool:
    return isinstance(node, dict) and ("properties" in node or "items" in node)


def _other_children(node: Node) -> Iterator[Any]:
    yield from node.get("patternProperties", {}).values()
    yield from node.get("prefixItems", ())
    yield from (node[key] for key in (*_OPENINGS, "items", "unevaluatedItems") if key in node)


def flattened(root: Node) -> Node:
    """A plain object with every argument of `root`, as model APIs refuse a root with branches."""
    declared: dict[str, list[Any]] = {}
    for member in family(root):
        for name, child in member.get("properties", {}).items():
            known = declared.setdefault(name, [])
            if child not in known and (member is root or not _typed(root, name)):
                known.append(child)
    flat: Node = {"type": "object"} | {key: root[key] for key in _KEPT_AT_ROOT if key in root}
    flat["properties"] = {
        name: forms[0] if len(forms) == 1 else {"anyOf": forms} for name, forms in declared.items()
    }
    if required := _required(root):
        flat["required"] = required
    flat["additionalProperties"] = next(
        (member[key] for member in family(root) for key in _OPENINGS if key in member), False
    )
    return flat


def _typed(root: Node, name: str) -> bool:
    return root.get("properties", {}).get(name) not in (None, True, {})


def _required(node: Any) -> list[str]:
    if not isinstance(node, dict):
        return []
    names = [*node.get("required", ())]
    for branch in node.get("allOf", ()):
        names += _required(branch)
    for key in ("anyOf", "oneOf"):
        if key in node:
            first, *others = map(_required, node[key])
            names += [name for name in first if all(name in other for other in others)]
    return list(dict.fromkeys(names))
