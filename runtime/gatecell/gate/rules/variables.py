"""What a rule can see, the type of each part, and how values are handed to CEL."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gatecell.errors import GatecellError
from gatecell.gate.arguments.shape import NULL, Shape

CALLER = {"name": {"type": "string"}}
RUN = {
    "id": {"type": "string"},
    "subject": {"type": "string"},
    "scope": {"type": "object", "additionalProperties": {"type": "array"}},
    "steps": {"type": "integer"},
    "cost": {"type": "number"},
    "tainted": {"type": "boolean"},
}

_NAMES: dict[frozenset[type], str] = {
    frozenset({str}): "string",
    frozenset({int}): "int",
    frozenset({int, float}): "double",
    frozenset({bool}): "bool",
    frozenset({list}): "list",
    frozenset({dict}): "map",
}


class Undecided(GatecellError):
    """A condition is neither true nor false for this call. The text holds no value."""


class Kind(NamedTuple):
    """A type, as far as CEL can say it."""

    name: str = "dyn"
    nullable: bool = False
    fields: tuple[tuple[str, "Kind"], ...] = ()
    item: "Kind | None" = None
    """Of a list's items, or of the undeclared members of a map that may have them."""


DYN = Kind()


def kind_of(schema: Any) -> Kind:
    if not isinstance(schema, dict):
        return DYN
    shallow = {key: schema[key] for key in schema.keys() - {"properties", "items"}}
    types = Shape(shallow).types
    name = _NAMES.get(types - {NULL}, "dyn")
    if name not in ("list", "map"):
        return Kind(name, NULL in types)
    branches = [
        branch
        for key in ("allOf", "anyOf", "oneOf")
        for branch in schema.get(key, ())
        if branch != {"type": "null"}
    ]
    if branches and "properties" not in schema and "items" not in schema:
        inner = kind_of(branches[0]) if len(branches) == 1 else DYN
        return inner._replace(name=name, nullable=NULL in types)
    if name == "list":
        item = DYN if "prefixItems" in schema else kind_of(schema.get("items"))
        return Kind(name, NULL in types, item=item)
    declared = {
        key: child
        for member in (*reversed(branches), schema)
        if isinstance(member, dict)
        for key, child in member.get("properties", {}).items()
    }
    fields = tuple((key, kind_of(child)) for key, child in declared.items())
    others = True if "patternProperties" in schema else schema.get("additionalProperties")
    return Kind(name, NULL in types, fields, None if others is False else kind_of(others))


_FIXED = (
    ("caller", kind_of({"type": "object", "properties": CALLER})),
    ("run", kind_of({"type": "object", "properties": RUN})),
)


def variables(parameters: Mapping[str, Any]) -> Kind:
    """The variables of a tool's rules, as the fields of one type."""
    return Kind("map", fields=(("args", kind_of(parameters)), *_FIXED))


def for_cel(value: Any, kind: Kind) -> Any:
    """A `number` is always a double, or `3 / 2` and `3.0 / 2` would be decided differently."""
    if isinstance(value, str):
        # CEL's Python binding cuts a string at its first NUL, and would judge only its start.
        if "\0" in value:
            raise Undecided("a value that it reads holds a NUL character")
        return value
    if type(value) is int:
        double = kind.name == "double" and (abs(value) <= 2**53 or abs(value) >= 2**63)
        return float(value) if double else value
    if value is None or type(value) in (float, bool):
        return value
    item = kind.item or DYN
    if isinstance(value, Mapping):
        fields = dict(kind.fields)
        return {for_cel(key, DYN): for_cel(v, fields.get(key, item)) for key, v in value.items()}
    return [for_cel(member, item) for member in value]
