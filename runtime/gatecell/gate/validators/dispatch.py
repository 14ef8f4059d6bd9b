"""Applies a tool's validators to its arguments."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, Protocol

from gatecell.config.base import Mistake
from gatecell.config.validators import Validator
from gatecell.gate.arguments import Schema
from gatecell.gate.arguments.shape import NULL
from gatecell.gate.arguments.wording import blocked, clipped, quoted
from gatecell.gate.validators.objection import Objection, Question

MAX_ITEMS = 1000


class Check(Protocol):
    longest: int
    """The most characters in one value."""
    total: int
    """The most characters in all the items of an array."""

    def __call__(self, text: str) -> str:
        """The text in the form that was checked, or an `Objection`."""


class Validators:
    def __init__(
        self, specs: Mapping[str, Validator], schema: Schema, sensitive: Collection[str] = ()
    ) -> None:
        self._sensitive = schema.sensitive.union(sensitive)
        self._checks: list[tuple[str, Check, Callable[[Any], bool]]] = []
        for name, spec in specs.items():
            shape = schema.argument(name, name)
            types = shape.types - {NULL}
            if list in types:
                types = types - {list} | shape.item_types()
            if types != {str}:
                raise Mistake(
                    f"a validator reads text: declare {name!r} as a string or an array of strings",
                    name,
                )
            try:
                self._checks.append((name, _built(spec), shape.accepts))
            except Mistake as mistake:
                kind = next(kind for kind, section in spec if section is not None)
                raise mistake.under(name, kind) from None

    def check(self, arguments: dict[str, Any]) -> tuple[dict[str, Any], str | None]:
        """The arguments in the form that was checked, and why a person must approve, if so."""
        reasons: list[str] = []
        for name, check, fits in self._checks:
            given = arguments.get(name)
            if given is None:
                continue
            checked: str | list[str]
            if type(given) is str:
                checked = self._one(check, given, name, name, reasons)
            elif len(given) > MAX_ITEMS or sum(map(len, given)) > check.total:
                raise blocked(
                    f"Argument {name!r} is past the limit of {MAX_ITEMS:,} items"
                    f" or {check.total:,} characters."
                )
            else:
                checked = [
                    self._one(check, item, name, f"{name}[{index}]", reasons)
                    for index, item in enumerate(given)
                ]
            if checked != given:
                # `docs/../key` fits the pattern `^docs/`, and its canonical form does not.
                if not fits(checked):
                    raise blocked(
                        f"Argument {name!r} does not fit its schema in its canonical form."
                    )
                arguments = {**arguments, name: checked}
        return arguments, clipped(" ".join(reasons)) if reasons else None

    def _one(self, check: Check, text: str, name: str, label: str, reasons: list[str]) -> str:
        try:
            if len(text) > check.longest:
                raise Objection(f"is longer than the limit of {check.longest:,} characters")
            if "\0" in text:
                raise Objection("holds a NUL character")
            if len(checked := check(text)) > check.longest:
                raise Objection(f"grows past the limit of {check.longest:,} characters when tidied")
            return checked
        except Objection as objection:
            shown = objection.part and name not in self._sensitive
            part = f": {quoted(objection.part)}" if shown else ""
            message = f"Argument {label!r} {objection.problem}{part}."
            if not isinstance(objection, Question):
                raise blocked(f"{message} {objection.hint}".rstrip()) from None
            reasons.append(message)
            return text


def _built(spec: Validator) -> Check:
    """Each kind is imported on first use, as its parser is slow to load."""
    if spec.sql:
        from gatecell.gate.validators.sql import SqlCheck

        return SqlCheck(spec.sql)
    if spec.shell:
        from gatecell.gate.validators.shell import ShellCheck

        return ShellCheck(spec.shell)
    if spec.url:
        from gatecell.gate.validators.url import UrlCheck

        return UrlCheck(spec.url)
    from gatecell.gate.validators.path import PathCheck

    assert spec.path
    return PathCheck(spec.path)
