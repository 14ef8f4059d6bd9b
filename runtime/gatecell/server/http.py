"""The HTTP front door: the console, and where services check call tokens."""

import asyncio
import contextlib
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from urllib.parse import parse_qs

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from gatecell.addresses import Address
from gatecell.calls.service import Service
from gatecell.config.base import Mistake
from gatecell.credentials.tokens import JWKS_MAX_AGE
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
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=1,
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
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        return socket.create_server(tuple(address), family=family)
    except OSError as error:
        raise Mistake(f"cannot listen on {address}: {error.strerror}", "server", "http") from None


def _application(service: Service) -> Starlette:
    issuer = service.parts.issuer

    async def introspect(request: Request) -> JSONResponse:
        """Needs no key: whoever has a token can read its claims without asking."""
        form = b""
        async for chunk in request.stream():
            form += chunk
            if len(form) > _LARGEST_FORM:
                return JSONResponse({"error": "invalid_request"}, 413)
        tokens = parse_qs(form.decode(errors="replace")).get("token", [])
        if len(tokens) != 1:
            return JSONResponse({"error": "invalid_request"}, 400)
        answer = await issuer.introspect(tokens[0], service.conductor.tool_is_running)
        return JSONResponse(answer, headers={"Cache-Control": "no-store"})

    async def keys(_: Request) -> JSONResponse:
        return JSONResponse(issuer.jwks(), headers={"Cache-Control": f"max-age={_KEYS_CACHED}"})

    return Starlette(
        routes=[
            Route("/v1/introspect", introspect, methods=["POST"]),
            Route("/.well-known/jwks.json", keys),
        ],
        exception_handlers={ClientDisconnect: lambda *_: Response(status_code=400)},
    )
