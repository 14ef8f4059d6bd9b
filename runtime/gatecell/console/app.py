"""The console's routes, and the pages that its errors become."""

from collections.abc import Awaitable, Callable, Iterator

import structlog
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from gatecell.calls.service import Service
from gatecell.console import approvals, audit, calls, overview, pages, runs, sign_in
from gatecell.console.session import PREFIX
from gatecell.console.visit import Visit
from gatecell.console.wall import Wall
from gatecell.errors import (
    BadRequest,
    Conflict,
    Forbidden,
    GatecellError,
    NotFound,
    RetryLater,
    Unauthenticated,
)

_log = structlog.get_logger()
View = Callable[[Visit], Awaitable[Response]]

_PAGES: dict[str, View] = {
    "/": approvals.inbox,
    "/approvals": approvals.inbox,
    "/approvals/{call}": approvals.inbox,
    "/queue": approvals.queue,
    "/runs": runs.listing,
    "/run": runs.timeline,
    "/calls/{call}": calls.story,
    "/calls/{call}/pictures/{number}": calls.picture,
    "/audit": audit.search,
    "/audit/{number}": audit.record,
    "/overview": overview.overview,
}
_FORMS: dict[str, View] = {
    "/approvals/{call}": approvals.decide,
    "/run": runs.act,
    "/sign-out": sign_in.sign_out,
}
_STATUSES = {BadRequest: 400, Forbidden: 403, NotFound: 404, Conflict: 409, RetryLater: 503}
_HTTP_PROBLEMS = {404: "There is no such page.", 405: "This address takes another kind of request."}


def application(service: Service) -> ASGIApp:
    app = Starlette(
        routes=list(_routes()),
        exception_handlers={
            GatecellError: _failed,
            HTTPException: _failed,
            ClientDisconnect: _gone,
        },
    )
    app.state.service = service
    # The redirect would be built from the Host header, and lose the scheme behind a proxy.
    app.router.redirect_slashes = False
    return Wall(app, service.parts.policy.config.server)


def _routes() -> Iterator[Route]:
    yield Route(f"{PREFIX}/pulse", approvals.pulse)
    yield Route("/static/{name}", pages.static)
    yield Route("/sign-in", sign_in.sign_in, methods=["POST"])
    for path, view in _PAGES.items():
        yield Route(PREFIX + path, _signed_in(view))
        yield Route(path, sign_in.ask)
    for path, view in _FORMS.items():
        yield Route(PREFIX + path, _signed_in(view), methods=["POST"])


def _signed_in(view: View) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            return await view(await Visit.begin(request))
        except (GatecellError, HTTPException, ClientDisconnect):
            raise
        except Exception:
            _log.exception("console page failed")
            raise GatecellError("The console failed. The cause is in the server's log.") from None

    return endpoint


async def _failed(request: Request, error: Exception) -> Response:
    if isinstance(error, Unauthenticated):
        return await sign_in.ask(request)
    if isinstance(error, HTTPException):
        status, problem = error.status_code, _HTTP_PROBLEMS.get(error.status_code, error.detail)
    else:
        status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 500)
        problem = str(error)
    visit: Visit | None = getattr(request.state, "visit", None)
    return await (visit.page if visit else pages.render)(
        "problem", status, problem=problem, code=status
    )


async def _gone(_: Request, __: Exception) -> Response:
    return Response(status_code=400)
