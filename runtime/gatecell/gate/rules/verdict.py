"""Tries a tool's rules on a call."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from gatecell.config.base import Mistake
from gatecell.config.rules import Rule
from gatecell.gate.arguments import Schema
from gatecell.gate.arguments.wording import clipped
from gatecell.gate.refusal import Guardrail, Refusal
from gatecell.gate.rules.variables import Undecided, variables
from gatecell.outcomes import Outcome

if TYPE_CHECKING:
    from gatecell.gate.rules.condition import Condition


class Rules:
    def __init__(self, rules: Sequence[Rule], schema: Schema) -> None:
        self._rules: list[tuple[Rule, Condition]] = []
        if not rules:
            return
        try:
            from gatecell.gate.rules import condition
        except ImportError as error:
            raise Mistake(
                f"rules need the package cel-expr-python ({error}). Install it; if it has no build"
                " for this Python, run the server on Python 3.14"
            ) from None

        scope = variables(schema.published)
        nulls = set(_null_by_default(schema.published))
        for index, rule in enumerate(rules):
            try:
                self._rules.append((rule, condition.Condition(rule.when, scope, nulls)))
            except Mistake as mistake:
                raise mistake.under(index, "when") from None

    def check(
        self, arguments: Mapping[str, Any], caller: Mapping[str, Any], run: Mapping[str, Any]
    ) -> str | None:
        """Why a person must approve the call, if so. A rule that cannot be decided refuses."""
        reasons = []
        for rule, condition in self._rules:
            try:
                if not condition.holds(arguments, caller, run):
                    continue
            except Undecided as cause:
                raise _refusal(
                    f"The rule `{clipped(rule.when, 300)}` cannot be decided: {cause}."
                ) from None
            if rule.then == "refuse":
                raise _refusal(rule.message or f"A rule refuses calls where `{rule.when}`.")
            reasons.append(rule.message or f"A rule asks for approval where `{rule.when}`.")
        return clipped(" ".join(reasons)) if reasons else None


def _null_by_default(schema: Any) -> Iterator[str]:
    """The names of the members, at any depth, whose default is null."""
    if isinstance(schema, dict | list):
        for name, child in schema.items() if isinstance(schema, dict) else enumerate(schema):
            if isinstance(child, dict) and child.get("default", True) is None:
                yield str(name)
            yield from _null_by_default(child)


def _refusal(message: str) -> Refusal:
    return Refusal(Outcome.BLOCKED, Guardrail.RULE, clipped(message))
