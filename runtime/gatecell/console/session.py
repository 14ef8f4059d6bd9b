"""A session as a browser holds it: a cookie that is sent only under a path of its own.

Browsers give a host's cookies to all its ports, and on the loopback one of those may serve code
that an agent wrote. A page there cannot learn the path, so it cannot make the browser send the
cookie. Scripts of our own origin keep the path, to open links that lack it.
"""

import hmac
from typing import NamedTuple, Self

from starlette.requests import Request
from starlette.responses import Response

from gatecell.credentials.sessions import SESSION_LIFETIME
from gatecell.errors import Unauthenticated

PREFIX = "/s/{mark}"


class Session(NamedTuple):
    token: str

    @classmethod
    def of(cls, request: Request) -> Self:
        mark = request.path_params.get("mark", "")
        session = cls(request.cookies.get(f"gatecell-{mark}", ""))
        if not session.token or session._mark != mark:
            raise Unauthenticated("Sign in to go on.")
        return session

    @property
    def root(self) -> str:
        return PREFIX.format(mark=self._mark)

    @property
    def csrf(self) -> str:
        return self._derive("forms")

    def set_on(
        self, response: Response, request: Request, lifetime: float = SESSION_LIFETIME
    ) -> None:
        # A proxy that ends TLS hides the scheme, but the browser names it.
        secure = request.headers.get("origin", str(request.url)).startswith("https:")
        response.set_cookie(
            f"gatecell-{self._mark}",
            self.token if lifetime else "",
            max_age=round(lifetime),
            path=self.root,
            secure=secure,
            httponly=True,
            samesite="strict",
        )

    @property
    def _mark(self) -> str:
        return self._derive("path")[:16]

    def _derive(self, purpose: str) -> str:
        return hmac.digest(self.token.encode(), purpose.encode(), "sha256").hex()
