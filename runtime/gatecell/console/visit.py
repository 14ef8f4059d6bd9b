"""One request of a person who is signed in."""

import hmac
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlencode

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from gatecell.calls.service import Service
from gatecell.console import pages, wall
from gatecell.console.session import Session
from gatecell.credentials import sessions
from gatecell.credentials.keys import Principal, Role
from gatecell.errors import BadRequest, Forbidden
from gatecell.units import MIB

_LARGEST_FORM = 4 * MIB
_LARGEST_NUMBER = 2**62


@dataclass
class Visit:
    request: Request
    service: Service
    session: Session
    who: Principal
    form: FormData

    @classmethod
    async def begin(cls, request: Request) -> Self:
        """Raises Unauthenticated. The key is checked each time, so revoking it acts at once."""
        service: Service = request.app.state.service
        session = Session.of(request)
        who = await service.parts.store.read(lambda tx: sessions.holder(tx, session.token))
        visit = request.state.visit = cls(request, service, session, who, FormData())
        if request.method == "POST":
            visit.form = await wall.read_form(request, _LARGEST_FORM)
            if not hmac.compare_digest(visit.field("csrf").encode(), session.csrf.encode()):
                raise Forbidden("This form is not from this session. Load the page again.")
        return visit

    @property
    def is_admin(self) -> bool:
        return self.who.role is Role.ADMIN

    def query(self, name: str) -> str:
        return self.request.query_params.get(name, "")

    def field(self, name: str) -> str:
        return str(self.form.get(name, ""))

    def url(self, path: str, **query: object) -> str:
        given = urlencode({name: value for name, value in query.items() if value})
        return f"{self.session.root}{path}{given and '?'}{given}"

    def redirect(self, path: str, **query: object) -> Response:
        return RedirectResponse(self.url(path, **query), 303)

    async def page(self, name: str, status: int = 200, **values: Any) -> Response:
        return await pages.render(name, status, visit=self, url=self.url, **values)


def whole_number(text: str) -> int:
    """From a URL, and small enough for a database."""
    if not (text.isascii() and text.isdigit() and len(text) < 20 and int(text) < _LARGEST_NUMBER):
        raise BadRequest(f"{text[:40]!r} is not a number that the console gives out.")
    return int(text)
