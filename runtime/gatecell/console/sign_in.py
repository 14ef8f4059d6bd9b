"""Signing in and out."""

import re

import structlog
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from gatecell.console import pages, wall
from gatecell.console.session import Session
from gatecell.console.visit import Visit
from gatecell.credentials import sessions
from gatecell.errors import Forbidden, Unauthenticated
from gatecell.store.sessions import LOCKS
from gatecell.units import KIB

_log = structlog.get_logger()
_LARGEST_FORM = 32 * KIB
_OURS = re.compile(r"(/[\w-]+)+(\?[\w%+=&.~*-]*)?", re.ASCII)


async def ask(request: Request) -> Response:
    """Stands in for the page that was asked for, which opens once the person is signed in."""
    path = re.sub(r"^/s/[^/]*", "", request.url.path)
    wanted = f"{path}?{request.url.query}".removesuffix("?") if request.method == "GET" else ""
    if request.method == "POST":
        problem = "Your session has ended, so nothing was done. Sign in and try again."
        return await pages.render("sign_in", 403, wanted="", problem=problem)
    return await pages.render("sign_in", wanted=_page(wanted), problem="")


async def sign_in(request: Request) -> Response:
    """A key is 256 random bits, so there is no lock-out, which could only shut reviewers out."""
    form, store = (
        await wall.read_form(request, _LARGEST_FORM),
        request.app.state.service.parts.store,
    )
    key, wanted = str(form.get("key", "")).strip(), _page(str(form.get("wanted", "")))
    try:
        # Read first, so that a stranger cannot make calls wait for the store's lock.
        await store.read(lambda tx: sessions.check(tx, key))
        session = Session(await store.write(lambda tx: sessions.sign_in(tx, key), LOCKS))
    except (Unauthenticated, Forbidden) as error:
        _log.warning(
            "sign-in refused", cause=str(error), peer=request.client and request.client.host
        )
        return await pages.render("sign_in", 403, wanted=wanted, problem=str(error))
    response = RedirectResponse(session.root + wanted, 303)
    session.set_on(response, request)
    return response


async def sign_out(visit: Visit) -> Response:
    store = visit.service.parts.store
    await store.write(lambda tx: sessions.sign_out(tx, visit.session.token), LOCKS)
    response = RedirectResponse("/", 303)
    visit.session.set_on(response, visit.request, 0)
    return response


def _page(wanted: str) -> str:
    return wanted if _OURS.fullmatch(wanted) else "/approvals"
