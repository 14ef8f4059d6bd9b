"""The HTTP front door: the console, probes and metrics, and where services check call tokens."""

import asyncio
import contextlib
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from importlib import import_module
from urllib.parse import parse_qs

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from gatecell.addresses import Address
from gatecell.calls import tokens
from gatecell.calls.service import Service
from gatecell.config.base import Mistake
from gatecell.credentials.tokens import JWKS_MAX_AGE
from gatecell.server import probes
from gatecell.store.database import StoreError
from gatecell.units import KIB

_DEFAULT = Address("127.0.0.1", 7412)
_LARGEST_FORM = 32 * KIB
# A verifier's own cache may sit behind an HTTP cache, and the two ages add up.
_KEYS_CACHED = JWKS_MAX_AGE // 5


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to the server as a whole."""
        yield


@contextlib.asynccontextmanager
async def serving(service: Service, address: Address | None) -> AsyncIterator[Address]:
    """Yields the address that was bound. With none given, that is a port on the loopback."""
    tls = service.parts.policy.config.server.tls
    config = uvicorn.Config(
        _application(service),
        lifespan="off",
        http="h11",  # httptools, if it is installed, sets no limit on the size of headers.
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=1,
        ssl_ciphers="",  # Python's own. Older uvicorns offer only those of TLS 1.0.
        ssl_certfile=tls.cert if tls else None,
        ssl_keyfile=tls.key if tls else None,
        ssl_ca_certs=str(tls.client_ca) if tls and tls.client_ca else None,
        ssl_cert_reqs=ssl.CERT_REQUIRED if tls and tls.client_ca else ssl.CERT_NONE,
    )
    server = _Server(config)
    with _listen(address) if address else _listen_by_default() as listener:
        task = asyncio.create_task(server.serve([listener]))
        try:
            yield (address or _DEFAULT)._replace(port=listener.getsockname()[1])
        finally:
            server.should_exit = True
            await task


def _listen_by_default() -> socket.socket:
    """A port that nobody asked for must not keep a second server from starting."""
    try:
        return _listen(_DEFAULT)
    except Mistake:
        return _listen(_DEFAULT._replace(port=0))


def _listen(address: Address) -> socket.socket:
    if address.port is None:
        raise Mistake("give a host and port, like 127.0.0.1:7412", "server", "http")
    try:
        return address.listen()
    except OSError as error:
        raise Mistake(f"cannot listen on {address}: {error.strerror}", "server", "http") from None


def _application(service: Service) -> Starlette:
    store = service.parts.store

    async def introspect(request: Request) -> JSONResponse:
        """Needs no key: whoever has a token can read its claims without asking."""
        form = b""
        async for chunk in request.stream():
            form += chunk
            if len(form) > _LARGEST_FORM:
                return JSONResponse({"error": "invalid_request"}, 413)
        given = parse_qs(form.decode(errors="replace")).get("token", [])
        if len(given) != 1:
            return JSONResponse({"error": "invalid_request"}, 400)
        answer = await tokens.introspect(store, given[0], service.conductor.tool_is_running)
        return JSONResponse(answer, headers={"Cache-Control": "no-store"})

    async def keys(_: Request) -> JSONResponse:
        headers = {"Cache-Control": f"max-age={_KEYS_CACHED}"}
        return JSONResponse(await tokens.key_set(store), headers=headers)

    app = Starlette(
        routes=[
            *probes.routes(service),
            Route("/v1/introspect", introspect, methods=["POST"]),
            Route("/.well-known/jwks.json", keys),
        ],
        exception_handlers={
            ClientDisconnect: lambda *_: Response(status_code=400),
            StoreError: lambda *_: JSONResponse({"error": "temporarily_unavailable"}, 503),
        },
    )
    app.router.default = _Console(service)
    return app


class _Console:
    """Loaded at the first visit, so that a server that nobody looks at does not pay for it."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._app: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._app is None:
            module = await asyncio.to_thread(import_module, "gatecell.console.app")
            self._app = module.application(self._service)
        assert self._app is not None
        await self._app(scope, receive, send)
