"""Holds a tool's arguments to the scope that the framework gave the run."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from gatecell.gate.refusal import Guardrail, Refusal
from gatecell.gate.state import RunState
from gatecell.outcomes import Outcome

_SHOWN = 10


def require_in_scope(
    held: Mapping[str, str],
    arguments: Mapping[str, Any],
    run: RunState | None,
    sensitive: Collection[str],
) -> None:
    """Every held argument must be given, since to a tool "no id" may well mean "all of them"."""
    for argument, name in held.items():
        allowed = run.scope.get(name, []) if run else []
        value = arguments.get(argument)
        values = value if isinstance(value, list) and value else [value]
        members = set(allowed)
        # `True == 1` in Python, so the type is checked first.
        if all(type(item) in (str, int, float) and item in members for item in values):
            continue
        if not allowed:
            hint = f"this run has no {name}"
        elif argument in sensitive or len(allowed) > _SHOWN:
            hint = f"it must be among the run's {name}"
        else:
            hint = f"it must be among {json.dumps(allowed, ensure_ascii=False)}"
        message = f"Argument {argument!r} is outside this run's scope: {hint}."
        raise Refusal(Outcome.BLOCKED, Guardrail.SCOPE, message)
