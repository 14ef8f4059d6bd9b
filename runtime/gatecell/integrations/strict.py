"""A tool's schema in the subset that OpenAI's strict mode takes."""

import json
from typing import Any

Schema = dict[str, Any]
_KEPT = {
    *("type", "description", "title", "enum", "const", "pattern", "minItems", "maxItems"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
# The gate still enforces these, and the model reads them in the description.
_TOLD = {"default", "examples", "format", "minLength", "maxLength", "uniqueItems"}
_WALKED = {"properties", "required", "additionalProperties", "items", "anyOf"}


class _Inexpressible(Exception):
    pass


def strict_schema(schema: Schema) -> Schema | None:
    """Every argument becomes required, and an optional one may be null, which the gate drops.

    None if that would keep the model from sending something that the tool takes, such as a map.
    """
    try:
        return _strict(schema)
    except _Inexpressible:
        return None


def _strict(node: Schema | bool) -> Schema:
    if isinstance(node, bool) or node.keys() - _KEPT - _TOLD - _WALKED:
        raise _Inexpressible
    strict = {word: value for word, value in node.items() if word in _KEPT}
    if told := {word: value for word, value in node.items() if word in _TOLD}:
        strict["description"] = f"{node.get('description', '')} {json.dumps(told)}".strip()
    kinds = node.get("type", ())
    if bool(kinds) == ("anyOf" in node):
        raise _Inexpressible
    if "anyOf" in node:
        strict["anyOf"] = [_strict(branch) for branch in node["anyOf"]]
    if "array" in kinds:
        strict["items"] = _strict(node.get("items", True))
    if "object" in kinds:
        strict |= _closed(node)
    return strict


def _closed(node: Schema) -> Schema:
    if node.get("additionalProperties") is not False:
        raise _Inexpressible
    properties = {name: _strict(one) for name, one in node.get("properties", {}).items()}
    for name in properties.keys() - node.get("required", ()):
        properties[name] = {"anyOf": [properties[name], {"type": "null"}]}
    return {"properties": properties, "required": list(properties), "additionalProperties": False}
