"""One CEL condition, compiled."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_strings

from gatecell.config.base import Mistake
from gatecell.gate.arguments.wording import listed
from gatecell.gate.rules.typecheck import check_types
from gatecell.gate.rules.variables import Kind, Undecided, for_cel

_VARIABLES = ("args", "caller", "run")
_ENVIRONMENT = cel.NewEnv(
    variables=dict.fromkeys(_VARIABLES, cel.Type.Map(cel.Type.STRING, cel.Type.DYN))
    | {"subject": cel.Type.STRING},
    extensions=[ext_strings.ExtStrings()],
)
_STRING = r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_LITERAL_REGEX = re.compile(rf"\.matches\(\s*(r?{_STRING})\s*\)")
_HAS = re.compile(rf"{_STRING}|//.*|\bhas\s*\(([^()]+)\)")
_LOOP = re.compile(r"\.\s*(?:all|exists|exists_one|filter|map)\s*\(")
_MOST_WORK = 5_000_000
"""CEL bounds the turns of a loop, but each turn can search a whole string or list."""
_TOO_LONG = "the lists that it goes through are too long"


class Condition:
    def __init__(self, expression: str, scope: Kind, null_by_default: Collection[str]) -> None:
        check_types(expression, scope)
        meant = _HAS.sub(lambda found: _has(found, null_by_default), expression)
        try:
            self._program = _ENVIRONMENT.compile(meant, disable_check=True)
        except RuntimeError as error:
            raise Mistake(f"the rule does not compile: {error}") from None
        for literal in _LITERAL_REGEX.findall(expression):
            tried = _ENVIRONMENT.compile(f"''.matches({literal})").eval()
            if tried.type() != cel.Type.BOOL:
                raise Mistake(f"{literal} is not an RE2 regular expression: {tried.value()}")
        self._reads = list(_reads(expression, scope))
        self._subject = "subject" in expression
        self._loops = bool(_LOOP.search(expression))

    def holds(self, *given: Mapping[str, Any]) -> bool:
        """`given` are the arguments, the caller and the run."""
        data: dict[str, Any] = {}
        for index, name, kind, fields in self._reads:
            values = given[index]
            if fields is None:
                data[name] = for_cel(values, kind)
            else:
                data[name] = {key: for_cel(values[key], k) for key, k in fields if key in values}
        if self._subject:
            data["subject"] = for_cel(given[2].get("subject"), Kind())
        if self._loops and _longest(data, list) * _longest(data, list, str) > _MOST_WORK:
            raise Undecided(_TOO_LONG)
        try:
            result = self._program.eval(data=data).value()
        except RuntimeError:
            raise Undecided(_TOO_LONG) from None
        if type(result) is not bool:
            raise Undecided(self._cause(given))
        return result

    def _cause(self, given: tuple[Mapping[str, Any], ...]) -> str:
        """CEL's own account of an error can quote a value, so it is not passed on."""
        absent = [
            f"{name}.{key}"
            for index, name, _, fields in self._reads
            for key, _ in fields or ()
            if given[index].get(key) is None
        ]
        if absent:
            return f"it needs a value for {listed(absent)}"
        return "a value that it reads is missing, out of range or of another type"


def _has(found: re.Match[str], null_by_default: Collection[str]) -> str:
    """A member with `default: null` is always there, so for `has` its null counts as absent."""
    member = (found[1] or "").rpartition(".")[2].strip()
    return f"({found[0]} && {found[1]} != null)" if member in null_by_default else found[0]


def _longest(value: Any, *kinds: type) -> int:
    """The length of the longest value of these kinds that is not itself in a list."""
    if type(value) is dict:
        return max((_longest(member, *kinds) for member in value.values()), default=0)
    return len(value) if type(value) in kinds else 0


def _reads(
    expression: str, scope: Kind
) -> Iterator[tuple[int, str, Kind, list[tuple[str, Kind]] | None]]:
    """Each variable in use, with the fields in use, or None if it is used as a whole.

    Only these are handed to CEL, so a rule on `amount` costs nothing for a long `body`.
    """
    for index, (name, kind) in enumerate(scope.fields):
        fields = dict(kind.fields)
        uses = re.findall(
            rf"""\b{name}\b(?:\.(\w+)\b(?!\s*\()|\[['"]([\w .-]+)['"]\])?""", expression
        )
        for _, key in uses:
            if key and key not in fields and not kind.item:
                raise Mistake(f"there is no {key!r} in {name}: use one of {listed(fields)}")
        keys = dict.fromkeys(dotted or indexed for dotted, indexed in uses)
        if keys and name != "args" and not keys.keys() <= fields.keys():
            yield index, name, kind, list(kind.fields)
        elif keys:
            known = keys.keys() <= fields.keys()
            yield index, name, kind, [(key, fields[key]) for key in keys] if known else None
