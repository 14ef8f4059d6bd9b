"""Says why arguments do not fit their schema, so that a model can correct them."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Any

from jsonschema_rs import ValidationError

from gatecell.gate.arguments.dialect import Node, family
from gatecell.gate.arguments.text import as_json
from gatecell.gate.arguments.wording import clipped, listed, quoted

_MOST = 5
_EXPECTED = {
    "const": "be {}",
    "enum": "be one of {}",
    "format": "have the format {}",
    "pattern": "match the pattern {}",
    "multipleOf": "be a multiple of {}",
    "minimum": "be at least {}",
    "maximum": "be at most {}",
    "exclusiveMinimum": "be greater than {}",
    "exclusiveMaximum": "be less than {}",
    "minLength": "have a length of at least {}",
    "maxLength": "have a length of at most {}",
    "minItems": "have a length of at least {}",
    "maxItems": "have a length of at most {}",
    "minProperties": "have at least {} members",
    "maxProperties": "have at most {} members",
    "uniqueItems": "hold no item twice",
    "contains": "hold an item that fits {}",
    "propertyNames": "have only keys that fit {}",
    "not": "not fit {}",
    "anyOf": "fit one of {}",
    "oneOf": "fit exactly one of {}",
}


_EXAMPLES = {"date-time": "2027-01-31T09:30:00Z", "time": "09:30:00Z", "duration": "P1DT2H30M"}


def explain(errors: Iterable[ValidationError], root: Node, sensitive: Collection[str]) -> str:
    faults = (fault for error in errors for fault in _faults(error, root, sensitive))
    return " ".join(dict.fromkeys(islice(faults, _MOST)))


def _faults(error: ValidationError, root: Node, sensitive: Collection[str]) -> Iterator[str]:
    path, steps = list(error.instance_path), list(error.schema_path)
    if "propertyNames" in steps[:-1] and "propertyNames" not in path:
        steps = steps[: steps.index("propertyNames") + 1]
    keyword, node = steps[-1] if steps else "", _at(root, steps[:-1])
    kind: Any = error.kind
    # The keys inside a sensitive value are part of that value.
    hidden = bool(path) and path[0] in sensitive
    subject = _subject(path[:1], " (or a part of it)") if hidden and path[1:] else _subject(path)

    if keyword in ("anyOf", "oneOf") and (nearest := _nearest(error)):
        for inner in nearest:
            yield from _faults(inner, root, sensitive)
    elif keyword in ("required", "dependentRequired") and hasattr(kind, "property"):
        form = _form(node.get("properties", {}).get(kind.property))
        missing = _subject([*(path[:1] if hidden else path), kind.property])
        yield f"{missing} is required{f' ({form})' if form else ''}."
    elif keyword in ("additionalProperties", "unevaluatedProperties"):
        known = dict.fromkeys(name for one in family(node) for name in one.get("properties", ()))
        names = [] if hidden else getattr(kind, "unexpected", [])
        if names and known.keys() >= set(names):
            yield f"{listed(map(quoted, names))} must fit the same alternative as the rest."
            return
        extra = f" {listed(map(quoted, names[:_MOST]))}" if names else ""
        where = f"{subject} has the undeclared member" if path else "Undeclared argument"
        yield f"{where}{extra}. Declared: {listed(known)}."
    elif keyword == "type" or (keyword in ("anyOf", "oneOf") and _only_types(error)):
        yield f"{subject} must be of type {_form(node)}."
    elif keyword in ("anyOf", "oneOf") and (tags := _tags(node.get(keyword, ()))):
        yield f"{subject} must have {clipped(tags, 300)}, with the members that go with it."
    elif keyword == "format" and (example := _EXAMPLES.get(node.get("format", ""))):
        yield f'{subject} must have the format "{node["format"]}", like {example}.'
    elif keyword in _EXPECTED and keyword in node:
        yield f"{subject} must {_EXPECTED[keyword].format(clipped(as_json(node[keyword]), 300))}."
    else:
        yield f"{subject} is not allowed here."


def _at(root: Node, steps: list[str | int]) -> Node:
    node: Any = root
    try:
        for step in steps:
            node = node[int(step)] if isinstance(node, list) else node[str(step)]
    except (LookupError, TypeError, ValueError):
        return {}
    return node if isinstance(node, dict) else {}


def _subject(path: list[str | int], suffix: str = "") -> str:
    if not path:
        return "The arguments"
    rest = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path[1:])
    return f"Argument {quoted(f'{path[0]}{rest}')}{suffix}"


def _form(node: Any) -> str:
    if not isinstance(node, dict):
        return ""
    stated = node.get("type") or [_form(one) for one in node.get("anyOf") or node.get("oneOf", ())]
    names = [stated] if isinstance(stated, str) else stated
    if items := _form(node.get("items")):
        names = [f"array of {items}" if name == "array" else name for name in names]
    return " or ".join(dict.fromkeys(filter(None, names)))


def _tags(alternatives: Iterable[Any]) -> str:
    """The member whose value tells the alternatives apart, with those values, if there is one."""
    members: list[Node] = [
        one.get("properties", {}) if isinstance(one, dict) else {} for one in alternatives
    ]
    for name in members[0] if members else ():
        tags = [one.get(name) for one in members]
        values = [tag["const"] for tag in tags if isinstance(tag, dict) and "const" in tag]
        if len(values) == len(tags):
            return f"{name!r} set to one of {as_json(values)}"
    return ""


def _attempts(error: ValidationError) -> list[list[ValidationError]]:
    """The errors of each branch whose type is that of the value."""
    return [
        branch
        for branch in getattr(error.kind, "context", ())
        if not any(
            inner.instance_path == error.instance_path and inner.schema_path[-1] == "type"
            for inner in branch[:_MOST]
        )
    ]


def _only_types(error: ValidationError) -> bool:
    return hasattr(error.kind, "context") and not _attempts(error)


def _nearest(error: ValidationError) -> list[ValidationError]:
    """The errors of the branch that was meant, where its type or its tag singles one out."""
    attempts = _attempts(error)
    if len(attempts) > 1:
        attempts = [
            branch
            for branch in attempts
            if not any(inner.schema_path[-1] in ("const", "enum") for inner in branch[:_MOST])
        ]
    return attempts[0] if len(attempts) == 1 else []
