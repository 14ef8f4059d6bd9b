"""A tool's JSON Schema, compiled once."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from jsonschema_rs import ValidationError

from gatecell.config.base import Mistake
from gatecell.gate.arguments.closing import close, flattened
from gatecell.gate.arguments.dialect import Node, compiled, inlined, validator_of
from gatecell.gate.arguments.faults import explain
from gatecell.gate.arguments.shape import Effort, Shape
from gatecell.gate.arguments.text import as_json
from gatecell.gate.arguments.wording import invalid, listed
from gatecell.gate.refusal import Refusal

# Every fault is an object to build, so long arguments are only searched for their first.
# Under `anyOf` or `oneOf` even that one lists all the others, and then only the argument is named.
_SEARCHED_IN_FULL = 8192


class Schema:
    """Normalises and validates the arguments of one tool."""

    def __init__(self, parameters: Mapping[str, Any], sensitive: Collection[str] = ()) -> None:
        self._root = _read(parameters)
        self._validator = compiled(self._root)
        self._shape = Shape(self._root)
        self.sensitive = frozenset(sensitive)
        self.published: dict[str, Any] = flattened(self._root)
        """The schema for model APIs: a plain object at its root, with no `$ref`."""

    def check(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments as rules and the tool must see them. What was given is not changed."""
        checked: dict[str, Any] = self._shape.normalise(arguments, Effort())
        if not self._validator.is_valid(checked):
            raise self._refusal(checked)
        return checked

    def argument(self, name: str, *place: str | int) -> Shape:
        """The shape of an argument that the config names at `place`."""
        declared = self.published["properties"]
        if name not in declared:
            raise Mistake(
                f"{name!r} is not an argument of this tool: use one of its parameters"
                f" ({listed(declared)})",
                *place,
            )
        own = self._shape.properties.get(name)
        flat = self._root.get("properties", {}).get(name) is declared[name]
        return own if own and flat else Shape(declared[name])

    def always_has(self, name: str) -> bool:
        """Whether checked arguments always give `name` a value other than null."""
        given = name in self.published.get("required", ()) or name in self._shape.defaults
        return given and not self.argument(name).accepts(None)

    def _refusal(self, arguments: dict[str, Any]) -> Refusal:
        text = as_json(arguments)
        errors: list[ValidationError] = []
        if len(text) <= _SEARCHED_IN_FULL:
            errors += self._validator.iter_errors(arguments)
        elif text.count(",") > _SEARCHED_IN_FULL and re.search(
            '"(any|one)Of":', as_json(self._root)
        ):
            return invalid(self._misfit(arguments))
        else:
            try:
                self._validator.validate(arguments)
            except ValidationError as first:
                errors.append(first)
        return invalid(explain(errors, self._root, self.sensitive))

    def _misfit(self, arguments: dict[str, Any]) -> str:
        for name, declared in self.published["properties"].items():
            if name in arguments and not self.argument(name).accepts(arguments[name]):
                return f"Argument {name!r} must fit {as_json(declared)}."
        return f"The arguments must fit {as_json(self._root)}."


def _read(parameters: Mapping[str, Any]) -> Node:
    root: Node = inlined(parameters)
    if root.setdefault("type", "object") not in ("object", ["object"]):
        raise Mistake("arguments are named, so write `type: object` here", "type")
    validator_of(root)
    close(root, root=True)
    if root.get("additionalProperties") is False and "patternProperties" not in root:
        for index, name in enumerate(root.get("required", ())):
            if name not in root.get("properties", ()):
                raise Mistake(
                    f"{name!r} is required, so declare it under `properties`", "required", index
                )
    return root
