"""A call may lower its profile's caps, never raise them."""

from collections.abc import Mapping

from pydantic import ValidationError

from gatecell.config.profiles import Limits
from gatecell.gate.refusal import Guardrail, Refusal
from gatecell.outcomes import Outcome


def lower(limits: Limits, asked: Mapping[str, float]) -> Limits:
    for name, value in asked.items():
        if value > (most := getattr(limits, name)):
            raise _invalid(name, f"a call may only lower it, and its profile allows {most:.12g}")
    try:
        return Limits(**{**dict(limits), **asked})
    except ValidationError as failure:
        error = failure.errors()[0]
        raise _invalid(error["loc"][0], error.get("ctx", {}).get("error", error["msg"])) from None


def _invalid(name: object, problem: object) -> Refusal:
    return Refusal(Outcome.INVALID, Guardrail.SCHEMA, f"Limit {name!r}: {problem}.")
