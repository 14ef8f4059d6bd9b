"""The list of runs, one run's timeline, and what a person can do to a run."""

import json

from starlette.responses import Response

from gatecell.calls.views import runs
from gatecell.calls.views.audit import require_admin
from gatecell.console.visit import Visit
from gatecell.errors import BadRequest
from gatecell.store.views.runs import Used
from gatecell.v1 import oversight_pb2 as pb


async def listing(visit: Visit) -> Response:
    after = _place(visit.query("after")) if visit.query("after") else None
    page = await runs.latest(visit.service, visit.who, visit.query("q").strip(), after)
    return await visit.page("runs", page=page, after=page.more and json.dumps(page.more[:3]))


async def timeline(visit: Visit) -> Response:
    caller, run, before = map(visit.query, ("caller", "id", "before"))
    summary, steps = await runs.timeline(visit.service, visit.who, caller, run, before)
    return await visit.page("run", summary=summary, steps=steps)


async def act(visit: Visit) -> Response:
    oversight, who, action = visit.service.oversight, visit.who, visit.field("action")
    caller, run = visit.query("caller"), visit.query("id")
    if not run:  # To the requests below, that would mean the whole caller.
        raise BadRequest("The form names no run.")
    if action == "extended":
        await oversight.extend_run(who, pb.ExtendRunRequest(caller=caller, run_id=run))
    elif action == "cleared":
        await oversight.clear_taint(who, pb.ClearTaintRequest(caller=caller, run_id=run))
    elif action == "stopped":
        require_admin(who)
        reason = visit.field("reason")
        await oversight.stop(who, pb.StopRequest(caller=caller, run_id=run, reason=reason))
    elif action == "resumed":
        require_admin(who)
        await oversight.resume(who, pb.ResumeRequest(caller=caller, run_id=run))
    else:
        raise BadRequest("The form holds no action.")
    return visit.redirect("/run", caller=caller, id=run, done=action)


def _place(text: str) -> Used:
    try:
        used, caller, run = json.loads(text)
        return Used(float(used), str(caller).encode().decode(), str(run).encode().decode())
    except (ValueError, TypeError, OverflowError, RecursionError):
        raise BadRequest("This is not a place in the list of runs.") from None
