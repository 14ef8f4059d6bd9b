"""Normalises a value as models really send it, guided by its schema. It does not validate."""

import copy
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from gatecell.config.base import Mistake, Place
from gatecell.gate.arguments.dialect import compiled
from gatecell.gate.arguments.text import MAX_ARGUMENT_VALUES, MAX_DEPTH, decode
from gatecell.gate.arguments.wording import invalid
from gatecell.gate.refusal import Refusal

NULL = type(None)
_TYPES: dict[str, set[type]] = {
    "string": {str},
    "integer": {int},
    "number": {int, float},
    "boolean": {bool},
    "array": {list},
    "object": {dict},
    "null": {NULL},
}
_ANY = frozenset[type]().union(*_TYPES.values())
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
_MAY_BE_JSON = re.compile(r"\s*(?:[\[{]|-?\d|true|false|null|True|False|None)")
_EXACT = 2**53


class Effort:
    """The steps left for one call. Unions and encoded members multiply the work on its values."""

    left = 4 * MAX_ARGUMENT_VALUES

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise invalid(
                "The arguments take too much work to read. Send fewer values, each in its"
                " declared type and not as text."
            )


class Shape:
    """What one place in the arguments may hold."""

    def __init__(self, schema: Any, place: Place = (), depth: int = 0) -> None:
        node = schema if isinstance(schema, dict) else {}
        self._schema = schema
        self._place = place
        self._depth = depth

        def below(child: Any, *at: str | int) -> Shape:
            return Shape(child, (*place, *at), depth + 1)

        def beside(key: str) -> list[Shape]:
            return [Shape(child, (*place, key, at), depth) for at, child in enumerate(node[key])]

        self.properties = {
            name: below(child, "properties", name)
            for name, child in node.get("properties", {}).items()
        }
        self._items, self._others = (
            below(node[key], key) if isinstance(node.get(key), dict) else None
            for key in ("items", "additionalProperties")
        )
        self._first = [below(child, "prefixItems") for child in node.get("prefixItems", ())]
        self._patterned = [
            (Shape({"pattern": pattern}), below(child, "patternProperties", pattern))
            for pattern, child in node.get("patternProperties", {}).items()
        ]
        self._all = beside("allOf") if "allOf" in node else []
        self._choices = [beside(key) for key in ("anyOf", "oneOf") if key in node]
        self._conditions = [
            (Shape(test), Shape(then, (*place, key), depth))
            for test, then, key in _conditions(node)
        ]
        self._branched = bool(self._all or self._choices or self._conditions)
        self._required = frozenset(node.get("required", ()))
        self.types = self._admitted(node) if schema is not False else frozenset()
        """The Python types that a valid, normalised value can have."""
        self._settled = frozenset() if self._branched else self.types - {dict, list}
        self.defaults = self._read_defaults(node)

    def _admitted(self, node: dict[str, Any]) -> frozenset[type]:
        types = _ANY
        if stated := node.get("type"):
            names = [stated] if isinstance(stated, str) else stated
            types = frozenset(kind for name in names for kind in _TYPES[name])
        if "enum" in node or "const" in node:
            values = node["enum"] if "enum" in node else [node["const"]]
            found = {type(value) for value in values}
            types &= found | {int} if float in found else found
        for shape in self._all:
            types &= shape.types
        for choice in self._choices:
            types &= frozenset[type]().union(*(shape.types for shape in choice))
        return types

    def _read_defaults(self, node: dict[str, Any]) -> dict[str, Any]:
        defaults = {}
        for name, child in node.get("properties", {}).items():
            if isinstance(child, dict) and "default" in child and name not in self._required:
                shape = self.properties[name]
                value = shape.normalise(child["default"], Effort())
                if shape.accepts(value):
                    defaults[name] = value
                elif value is not None:  # Generators write `default: null` for "no default".
                    raise Mistake(
                        "this default does not fit its own schema: change or remove it",
                        *shape._place,
                        "default",
                    )
        return defaults

    @cached_property
    def accepts(self) -> Callable[[Any], bool]:
        return compiled(self._schema).is_valid

    def item_types(self) -> frozenset[type]:
        """The types that the items can have, where the value is an array."""
        types = (self._items.types if self._items else _ANY).union(*(s.types for s in self._first))
        for shape in self._all:
            types &= shape.item_types()
        for choice in self._choices:
            types &= frozenset[type]().union(*(s.item_types() for s in choice if list in s.types))
        return types

    def normalise(self, value: Any, effort: Effort) -> Any:
        effort.spend(1)
        if not self._branched:
            return self._own(value, effort)
        # A default or a decoded member can change which branch applies, so go on until none does.
        for _ in range(8):
            before, value = value, self._own(value, effort)
            for shape in self._all:
                value = shape.normalise(value, effort)
            for choice in self._choices:
                value = _best(choice, value, effort)
            for test, shape in self._conditions:
                value = shape.normalise(value, effort) if test.accepts(value) else value
            if value == before:
                return value
        raise invalid("The arguments can be read in several ways. Send each in its declared type.")

    def _own(self, value: Any, effort: Effort) -> Any:
        if type(value) not in self.types:
            value = self._converted(value, effort)
        if type(value) is dict:
            return self._members(value, effort)
        if type(value) is list and (self._items or self._first):
            pairs = zip(self._first, value, strict=False)
            first = [shape.normalise(item, effort) for shape, item in pairs]
            rest = value[len(first) :]
            if self._items and not self._items._settled.issuperset(map(type, rest)):
                rest = [self._items.normalise(item, effort) for item in rest]
            return first + rest
        return value

    def _converted(self, value: Any, effort: Effort) -> Any:
        found = self._decoded(value, effort)
        if type(found) is float and float not in self.types and int in self.types:
            if abs(found) >= _EXACT:
                name = self._place[1] if self._place[:1] == ("properties",) else "arguments"
                raise invalid(
                    f"An integer in {name!r} is too large to be exact with a decimal point or an"
                    " exponent. Write it in digits only."
                )
            found = int(found) if found.is_integer() else found
        return found if type(found) in self.types else value

    def _decoded(self, value: Any, effort: Effort) -> Any:
        """What a string holds as JSON; any other value, or a string that is no JSON, as it is."""
        if type(value) is not str or not _MAY_BE_JSON.match(value):
            return value
        effort.spend(2 + min(value.count(",") + value.count("["), MAX_ARGUMENT_VALUES))
        depth = max(MAX_DEPTH - self._depth, 0)
        try:
            return decode(_PYTHON_WORDS.get(value, value), depth, MAX_ARGUMENT_VALUES)
        except Refusal:
            return value

    def _members(self, given: dict[str, Any], effort: Effort) -> dict[str, Any]:
        result = {}
        for name, value in given.items():
            shape = self.properties.get(name) or self._undeclared(name)
            if shape is not None and type(value) not in shape._settled:
                if value is None and NULL not in shape.types:
                    if name in self.properties and name not in self._required:
                        continue
                else:
                    value = shape.normalise(value, effort)
            result[name] = value
        for name, value in self.defaults.items():
            if name not in result:
                result[name] = copy.deepcopy(value) if type(value) in (dict, list) else value
        return result

    def _undeclared(self, name: str) -> "Shape | None":
        return next((shape for key, shape in self._patterned if key.accepts(name)), self._others)


def _conditions(node: dict[str, Any]) -> list[tuple[Any, Any, str]]:
    """Each subschema that applies only sometimes, after the schema that says when."""
    found = [
        ({"type": "object", "required": [name]}, then, "dependentSchemas")
        for name, then in node.get("dependentSchemas", {}).items()
    ]
    if "if" in node:
        tests = {"then": node["if"], "else": {"not": node["if"]}}
        found += [(test, node[key], key) for key, test in tests.items() if key in node]
    return found


def _best(choice: list[Shape], value: Any, effort: Effort) -> Any:
    """`value` under the branch that takes it as it is, or else the first that takes it at all."""
    for shape in choice:
        if type(value) in shape.types and shape.accepts(value):
            return shape.normalise(value, effort)
    fitting = []
    for shape in choice:
        if shape.accepts(candidate := shape.normalise(value, effort)):
            return candidate
        if type(candidate) in shape.types:
            fitting.append(candidate)
    # It will be refused. Normalised, it is refused for its real fault and not for its encoding.
    return fitting[0] if len(fitting) == 1 else value
