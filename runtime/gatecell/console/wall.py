"""What every request and response passes: where it may come from, and what a page may do."""

from urllib.parse import parse_qsl, urlsplit

from starlette.datastructures import FormData, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gatecell.addresses import Address
from gatecell.config.server import Server
from gatecell.units import format_size

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With `no-referrer`, a form would send `Origin: null`.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_MOST_FIELDS = 4000


class Wall:
    def __init__(self, app: ASGIApp, settings: Server) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._refusal(Request(scope)) or self._app)(scope, receive, send_guarded)

    def _refusal(self, request: Request) -> Response | None:
        if not self._is_our_name(request.headers.get("host", "")):
            fix = "If it is the console's address, set server.console_url to it."
            return PlainTextResponse(f"The console does not answer to this name. {fix}", 421)
        if request.method not in ("GET", "HEAD") and not self._is_from_our_page(request):
            return PlainTextResponse("This form was not sent from the console.", 403)
        return None

    def _is_our_name(self, host: str) -> bool:
        """Any site can point a name of its own at the loopback, and so become our origin."""
        http, url = self._settings.http, self._settings.console_url
        if http and not http.is_local and not url:
            return True
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        return Address(name, 0).is_local or (
            url is not None and name == urlsplit(str(url)).hostname
        )

    def _is_from_our_page(self, request: Request) -> bool:
        """Another port of this host is the same site, so `SameSite` alone would let it in."""
        if site := request.headers.get("sec-fetch-site"):
            return site == "same-origin"
        origin, url = request.headers.get("origin", ""), self._settings.console_url
        return origin.partition("://")[2] == request.headers.get("host") or f"{origin}/" == str(url)


async def read_form(request: Request, largest: int) -> FormData:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > largest:
            raise HTTPException(
                413, f"The form is larger than the limit of {format_size(largest)}."
            )
    try:
        fields = parse_qsl(body.decode(), True, errors="strict", max_num_fields=_MOST_FIELDS)
    except ValueError:
        raise HTTPException(400, "The form cannot be read.") from None
    # A browser sends each line break as CR LF, whatever was typed.
    return FormData([(name, value.replace("\r\n", "\n")) for name, value in fields])
