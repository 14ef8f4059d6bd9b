"""Rewrites an operator's JSON Schema, of any draft, as one self-contained 2020-12 schema."""

import difflib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import jsonschema_rs

from gatecell.config.base import Mistake, Place

Node = dict[str, Any]

MAX_NODES = 10_000
MAX_NESTING = 100

_ONE = {
    *("additionalProperties", "unevaluatedProperties", "propertyNames", "items", "contains"),
    *("unevaluatedItems", "not", "if", "then", "else"),
}
_LISTS = {"allOf", "anyOf", "oneOf", "prefixItems"}
_MAPS = {"properties", "patternProperties", "dependentSchemas"}
_DROPPED = {"$schema", "$id", "$anchor", "$defs", "definitions", "$ref", "nullable"}
_NOTES = {"title", "description", "default", "examples", "example", "deprecated", "$comment"}
_ASSERTIONS = {
    *("type", "enum", "const", "format", "pattern", "required", "dependentRequired", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength"),
    *("minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties"),
    *("minContains", "maxContains"),
}
_KNOWN = _ONE | _LISTS | _MAPS | _DROPPED | _NOTES | _ASSERTIONS
_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_APPLIES_TO = {
    **dict.fromkeys(("minLength", "maxLength", "pattern"), ("string",)),
    **dict.fromkeys(("minItems", "maxItems"), ("array",)),
    **dict.fromkeys(("minimum", "maximum"), ("number", "integer")),
}
_ESCAPE_OR_CLASS = r"\\.|\[(?:\\.|[^\]\\])*\]"
_NOT_FIRST = re.compile(rf"\^\(\?!((?:{_ESCAPE_OR_CLASS}|[^()\\\[])*)\)")


def compiled(schema: Any, formats: bool = True) -> jsonschema_rs.Draft202012Validator:
    """A validator that fetches nothing, matches in linear time and quotes no value."""
    return jsonschema_rs.Draft202012Validator(
        schema,
        validate_formats=formats,
        pattern_options=jsonschema_rs.RegexOptions(),
        retriever=_fetch_nothing,
        mask="it",
    )


def validator_of(schema: Node, formats: bool = True) -> jsonschema_rs.Draft202012Validator:
    """As `compiled`, for a schema that an operator wrote and may have got wrong."""
    try:
        return compiled(schema, formats)
    except jsonschema_rs.ValidationError as error:
        problem = error.message
        if '"regex"' in problem:
            problem = (
                "write a regular expression with no look-around and no backreference,"
                " and with a literal '-' last inside [...]"
            )
        elif error.instance_path[-1:] == ["required"]:
            problem = "list the names beside `properties`, like `required: [id]`"
        elif '"boolean", "object"' in problem:
            problem = "expected a schema, like {type: string}"
        raise Mistake(f"this is not valid JSON Schema: {problem}", *error.instance_path) from None


def _fetch_nothing(uri: str) -> Any:
    raise LookupError(f"{uri} is outside the schema")


def inlined(schema: Mapping[str, Any]) -> Any:
    """A copy with each `$ref` replaced by its target, and older keywords by today's."""
    try:
        root = json.loads(json.dumps(dict(schema), allow_nan=False))
    except (TypeError, ValueError, RecursionError) as error:
        raise Mistake(f"the schema is not plain JSON ({error}): quote such values") from None
    budget = iter(range(MAX_NODES))

    def visit(node: Any, place: Place, trail: tuple[int, ...]) -> Any:
        if not isinstance(node, dict):
            return node
        if id(node) in trail:
            raise Mistake("the schema is recursive: write out the levels that you need", *place)
        if next(budget, None) is None or len(trail) > MAX_NESTING:
            raise Mistake(
                f"with its $refs written out, the schema has more than {MAX_NODES:,} parts"
                f" or {MAX_NESTING} levels: simplify it"
            )
        trail = (*trail, id(node))
        _check_keywords(node, place)
        own = _mapped(_modern(node), lambda child, *at: visit(child, (*place, *at), trail))
        if "$ref" not in node:
            return own
        return _joined(visit(*_target(root, node["$ref"], place), trail), own)

    return visit(root, (), ())


def _mapped(node: Node, change: Callable[..., Any]) -> Node:
    result = {}
    for key, value in node.items():
        if key in _ONE:
            result[key] = change(value, key)
        elif key in _LISTS and isinstance(value, list):
            result[key] = [change(child, key, index) for index, child in enumerate(value)]
        elif key in _MAPS and isinstance(value, dict):
            result[key] = {name: change(child, key, name) for name, child in value.items()}
        elif key not in _DROPPED:
            result[key] = value
    return result


def _check_keywords(node: Node, place: Place) -> None:
    # JSON Schema ignores unknown keywords, so a misspelt limit would be no limit at all.
    for key in node.keys() - _KNOWN:
        if key in ("$dynamicRef", "$recursiveRef"):
            raise Mistake(f"{key} is not supported: use a plain $ref", *place, key)
        if meant := _meant(key):
            raise Mistake(f"{key!r} is not a JSON Schema keyword: write {meant!r}", *place, key)
        member = node[key] if isinstance(node[key], dict) else {}
        if not place and member.get("type") in _TYPES and not key.startswith("x-"):
            raise Mistake(f"{key!r} looks like an argument: put it under `properties`", key)
    stated = node.get("type", [])
    types = stated if isinstance(stated, list) else [stated]
    for name in types:
        if name not in _TYPES:
            raise Mistake(
                f'{name!r} is not a type: use one of {", ".join(_TYPES[:-1])} or "null"',
                *place,
                "type",
            )
    for key, limited in _APPLIES_TO.items():
        if key in node and types and not any(name in types for name in limited):
            fitting = [other for other, kinds in _APPLIES_TO.items() if types[0] in kinds]
            fix = f"use {' or '.join(fitting)}" if fitting else "remove it"
            raise Mistake(f"{key} limits only the type {limited[0]}: {fix}", *place, key)


@lru_cache(maxsize=256)
def _meant(key: str) -> str | None:
    if key in ("min", "max"):
        return key + "imum"
    if key.startswith("x-") or key in ("additionalItems", "dependencies", "id"):
        return None
    checks = sorted(_KNOWN - _NOTES - _DROPPED)
    return next(iter(difflib.get_close_matches(key, checks, n=1, cutoff=0.85)), None)


def _modern(node: Node) -> Node:
    node = dict(node)
    if isinstance(node.get("items"), list):
        node["prefixItems"] = node["items"]
        node["items"] = node.pop("additionalItems", True)
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(node.get(exclusive), bool) and node.pop(exclusive) and bound in node:
            node[exclusive] = node.pop(bound)
    if isinstance(node.get("dependencies"), dict):
        for name, needs in node.pop("dependencies").items():
            key = "dependentRequired" if isinstance(needs, list) else "dependentSchemas"
            node[key] = {**node.get(key, {}), name: needs}
    if node.get("nullable") is True and isinstance(node.get("type"), str):
        node["type"] = sorted({node["type"], "null"}, reverse=True)
    if isinstance(node.get("anyOf"), list):  # zod writes "may be left out" as a branch.
        node["anyOf"] = [one for one in node["anyOf"] if one != {"not": {}}] or node["anyOf"]
    if isinstance(node.get("pattern"), str) and "not" not in node:
        node |= _without_lookahead(node["pattern"])
    return node


def _without_lookahead(pattern: str) -> Node:
    """`^(?!a)b`, as zod writes for an email address, is `^b` and not `^a`: both linear."""
    excluded = []
    while found := _NOT_FIRST.match(pattern):
        excluded.append(found[1])
        pattern = "^" + pattern[found.end() :]
    outer, count = re.sub(_ESCAPE_OR_CLASS, "", pattern), len(excluded)
    while count:
        outer, count = re.subn(r"\([^()]*\)", "", outer)
    if not excluded or "|" in outer:
        return {}
    return {"pattern": pattern, "not": {"type": "string", "pattern": f"^(?:{'|'.join(excluded)})"}}


def _target(root: Node, reference: object, place: Place) -> tuple[Any, Place]:
    if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
        raise Mistake(
            "a $ref must point into this schema, like '#/$defs/name': copy its target here",
            *place,
            "$ref",
        )
    target: Any = root
    steps: list[str | int] = []
    try:
        for step in unquote(reference).split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            steps.append(int(key) if isinstance(target, list) else key)
            target = target[steps[-1]]
    except (LookupError, TypeError, ValueError):
        target = None
    if not isinstance(target, dict | bool):
        raise Mistake(f"{reference} names no schema: define it", *place, "$ref")
    return target, tuple(steps)


def _joined(target: Any, own: Node) -> Node:
    """A `$ref`'s target together with the keywords that stand beside the `$ref`."""
    if isinstance(target, dict) and all(
        key in _NOTES or target.get(key) == value or (key in _ASSERTIONS and key not in target)
        for key, value in own.items()
    ):
        return target | own
    return own | {"allOf": [target, *own.get("allOf", ())]}


def branches(node: Node) -> Iterator[Node]:
    """The subschemas that describe the same value as `node` does."""
    for key in ("allOf", "anyOf", "oneOf"):
        yield from (branch for branch in node.get(key, ()) if isinstance(branch, dict))
    for branch in (node.get("then"), node.get("else"), *node.get("dependentSchemas", {}).values()):
        if isinstance(branch, dict):
            yield branch


def family(node: Node) -> Iterator[Node]:
    """`node` and its branches, at any depth."""
    yield node
    for branch in branches(node):
        yield from family(branch)
