"""The inbox: calls that wait for a person, and that person's answers."""

import asyncio
import time
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from gatecell.calls.views import changes
from gatecell.console import editing
from gatecell.console.visit import Visit
from gatecell.errors import BadRequest, Conflict, NotFound, Unauthenticated
from gatecell.v1.oversight_pb2 import Approval, ApproveRequest, DenyRequest

_MOST_LISTED = 200


async def inbox(visit: Visit) -> Response:
    """With no call named, shows the one that has waited longest."""
    waiting = await visit.service.oversight.waiting(visit.who)
    named = visit.request.path_params.get("call")
    return await _page(visit, waiting, named or (waiting[0].call_id if waiting else ""))


async def queue(visit: Visit) -> Response:
    """The list alone, for a page that has noticed a change."""
    waiting = await visit.service.oversight.waiting(visit.who)
    return await visit.page("queue", waiting=waiting[:_MOST_LISTED], total=len(waiting), shown=None)


async def pulse(request: Request) -> Response:
    """What an open page asks every second. A held stream would use up a browser's connections."""
    try:
        visit = await Visit.begin(request)
    except Unauthenticated:
        return JSONResponse({"signedIn": False})
    waiting = {one.call_id: one.asked for one in await visit.service.oversight.waiting(visit.who)}
    return JSONResponse({"signedIn": True, "now": time.time(), "waiting": waiting})


async def decide(visit: Visit) -> Response:
    """A decision that fails comes back with what was typed, beside the call as it now is."""
    call, verdict = visit.request.path_params["call"], visit.field("verdict")
    oversight = visit.service.oversight
    try:
        if verdict == "denied":
            await oversight.deny(visit.who, DenyRequest(call_id=call, reason=visit.field("reason")))
        elif verdict in ("approved", "modified"):
            request = ApproveRequest(call_id=call, binding=visit.field("binding"))
            if verdict == "modified":
                fields = editing.fields_in(visit.form)
                request.arguments = editing.arguments_of(fields, visit.field("added"))
            await oversight.approve(visit.who, request)
        else:
            raise BadRequest("The form holds no decision.")
    except (BadRequest, Conflict) as error:
        status = 409 if isinstance(error, Conflict) else 400
        return await _page(visit, await oversight.waiting(visit.who), call, str(error), status)
    return visit.redirect("/approvals", done=verdict)


async def _page(
    visit: Visit, waiting: list[Approval], call: str, problem: str = "", status: int = 200
) -> Response:
    shown, gone, files, fields = None, "", None, []
    try:
        shown = await visit.service.oversight.show(visit.who, call) if call else None
    except Conflict as error:
        gone = str(error)
    if visit.field("verdict") == "modified":
        fields = editing.fields_in(visit.form)
    elif shown:
        fields = await asyncio.to_thread(editing.fields_for, shown.arguments)
    if shown and shown.HasField("snapshot"):
        with suppress(NotFound):  # The page says that the files are gone.
            files = await changes.under_review(visit.service.parts, shown)
    return await visit.page(
        "approvals",
        status,
        waiting=waiting[:_MOST_LISTED],
        total=len(waiting),
        call=call,
        shown=shown,
        sees_run=shown and visit.service.oversight.limits(visit.who).oversees(shown.caller),
        gone=gone,
        patch=files,
        fields=fields,
        problem=problem,
    )
