"""Searching the audit log."""

from typing import Any

from starlette.responses import Response

from gatecell.calls.views import audit
from gatecell.console.visit import Visit, whole_number
from gatecell.errors import BadRequest
from gatecell.outcomes import ALLOWED, Outcome
from gatecell.store.audit.chain import Kind
from gatecell.store.audit.reading import Filter
from gatecell.units import parse_moment

_PAGE = 50
_NAMES = ("q", "kind", "outcome", "caller", "tool", "run", "call", "subject", "since", "until")
_OUTCOMES = (ALLOWED, *Outcome, "approved", "modified", "refused", "marked", "stopped", "signed_in")


async def search(visit: Visit) -> Response:
    audit.require_admin(visit.who)
    asked = {name: visit.query(name).strip() for name in _NAMES}
    before = whole_number(visit.query("before") or "0")
    found, problem = None, ""
    try:
        only = _filter(asked)
        found = await audit.search(visit.service.parts, visit.who, only, _PAGE, asked["q"], before)
    except BadRequest as error:
        problem = str(error)
    config = visit.service.parts.policy.config
    choices = {"kind": Kind, "outcome": _OUTCOMES, "caller": config.callers, "tool": config.tools}
    return await visit.page(
        "audit",
        400 if problem else 200,
        asked=asked,
        found=found,
        problem=problem,
        choices=choices,
        size=_PAGE,
    )


async def record(visit: Visit) -> Response:
    number = whole_number(visit.request.path_params["number"])
    return await visit.page(
        "record", record=await audit.record(visit.service.parts, visit.who, number)
    )


def _filter(asked: dict[str, str]) -> Filter:
    given: dict[str, Any] = {name: value for name, value in asked.items() if value and name != "q"}
    try:
        given |= {name: parse_moment(given[name]) for name in given.keys() & {"since", "until"}}
    except ValueError as error:
        raise BadRequest(f"{error}.") from None
    return Filter(**given)
