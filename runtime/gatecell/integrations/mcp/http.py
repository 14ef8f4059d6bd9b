"""The door on streamable HTTP. It has no key of its own: each request brings one for the server."""

import asyncio
import hashlib
import math
import socket
import ssl
import sys
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.datastructures import Headers, QueryParams
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from gatecell.addresses import Address
from gatecell.client.aio import AsyncClient
from gatecell.client.home import Home
from gatecell.errors import Forbidden, GatecellError, Overloaded, RetryLater, Unauthenticated
from gatecell.integrations.mcp.calling import Calling
from gatecell.integrations.mcp.door import MOST_SESSIONS, Context, Door
from gatecell.integrations.mcp.reach import Named
from gatecell.integrations.mcp.replies import plain_if_prompt
from gatecell.integrations.mcp.tickets import Tickets
from gatecell.units import HOUR
from gatecell.v1.statuses import MAX_REQUEST

PATH = "/mcp"
_MOST_KEYS = 256
_MOST_REQUESTS = 400
"""For each key, as with sessions, so that no key can crowd out another."""
_IDLE = 2 * HOUR
_LONGEST_KEY = 256
_LAST_REQUESTS = 1.0
"""For those on their way into a room that closes, which the SDK would fail with a traceback."""


class Listener(NamedTuple):
    address: Address
    cert: Path | None
    key: Path | None
    behind_proxy: bool


class _Room:
    """One key's door and sessions. No other key has a way to them."""

    def __init__(self, reach: Named, digest: str, home: Home, hold: float) -> None:
        self.requests, self.used = 0, time.monotonic()
        self._reach = reach
        self._door = Door(reach, Calling(reach, Tickets(home, digest), hold), _run_of)
        self._sessions = StreamableHTTPSessionManager(
            self._door,
            session_idle_timeout=_IDLE,
            max_request_body_size=MAX_REQUEST,
            max_sessions=MOST_SESSIONS,
        )
        self._open = asyncio.Event()
        self.closing = False
        """Its key is no longer good."""
        self.life = asyncio.create_task(self._live())

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] == "POST":
            send = plain_if_prompt(send)
        self.requests += 1
        try:
            await self._open.wait()
            await self._sessions.handle_request(scope, receive, send)
        finally:
            self.requests, self.used = self.requests - 1, time.monotonic()

    async def _live(self) -> None:
        try:
            async with self._sessions.run():
                self._open.set()
                await self._door.watch()
                self.closing = True
                await asyncio.sleep(_LAST_REQUESTS)
        finally:
            await self._reach.close()


def _run_of(context: Context) -> str:
    assert context.request is not None
    if named := context.request.query_params.get("run"):
        return str(named)
    session = context.request.headers["mcp-session-id"]
    return f"mcp-{hashlib.sha256(session.encode()).hexdigest()[:24]}"


class _Hall:
    """The ASGI application. It reads no body before the server has taken the request's key."""

    def __init__(self, listener: Listener, server: str | None, home: Home, hold: float) -> None:
        self._only_local = listener.address.is_local and not listener.behind_proxy
        self._server, self._home, self._hold = server, home, hold
        self._rooms: dict[str, _Room] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        if scope["path"].removesuffix("/") != PATH:
            response = _refusal(404, f"MCP is served at {PATH}.")
        elif self._only_local and not _is_local(headers.get("host", "")):
            response = _refusal(421, "Use a loopback name, or start with --tls-ends-upstream.")
        elif "origin" in headers and not _is_local(headers["origin"].partition("://")[2]):
            response = _refusal(403, "Web pages of other hosts may not call this server.")
        elif _has_no_run(scope, headers):
            response = _refusal(400, "Add ?run=NAME to the URL, or open a session with initialize.")
        else:
            try:
                room = await self._room_of(headers.get("authorization", ""))
            except GatecellError as error:
                response = _refusal_for(error)
            else:
                await room.handle(scope, receive, send)
                return
        await response(scope, receive, send)

    async def close(self) -> None:
        lives = [room.life for room in self._rooms.values()]
        for life in lives:
            life.cancel()
        await asyncio.gather(*lives, return_exceptions=True)

    async def _room_of(self, authorization: str) -> _Room:
        scheme, _, key = authorization.partition(" ")
        # With no key, the client would take the one in this process's environment.
        if scheme.lower() != "bearer" or not 0 < len(key := key.strip()) <= _LONGEST_KEY:
            raise Unauthenticated("Send a caller's key as `Authorization: Bearer KEY`.")
        digest = hashlib.sha256(key.encode()).hexdigest()
        room = self._living(digest) or await self._admit(key, digest)
        if room.requests >= _MOST_REQUESTS:
            raise Overloaded(f"This key has {_MOST_REQUESTS} requests open.", 1)
        return room

    def _living(self, digest: str) -> _Room | None:
        room = self._rooms.get(digest)
        return None if room is None or room.closing or room.life.done() else room

    async def _admit(self, key: str, digest: str) -> _Room:
        reach = Named(AsyncClient(self._server, api_key=key))
        try:
            await reach.tools()
            if not (room := self._living(digest)):
                self._make_way()
                self._rooms[digest] = _Room(reach, digest, self._home, self._hold)
                return self._rooms[digest]
        except BaseException:
            await reach.close()
            raise
        await reach.close()
        return room

    def _make_way(self) -> None:
        self._rooms = {digest: room for digest, room in self._rooms.items() if not room.life.done()}
        if len(self._rooms) >= _MOST_KEYS:
            idle = [digest for digest, room in self._rooms.items() if not room.requests]
            if not idle:
                raise Overloaded(f"{_MOST_KEYS} keys are in use.", 5)
            self._rooms.pop(min(idle, key=lambda digest: self._rooms[digest].used)).life.cancel()


async def serve(listener: Listener, server: str | None, home: Home, hold: float) -> None:
    """Until SIGTERM or SIGINT."""
    _require_protection(listener)
    hall = _Hall(listener, server, home, hold)
    config = uvicorn.Config(
        hall,
        interface="asgi3",
        http="h11",  # httptools, if it is installed, would take a stranger's headers without limit.
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=120,
        timeout_graceful_shutdown=2,
        ssl_ciphers="",  # Python's own. Older uvicorns offer only those of TLS 1.0.
        ssl_certfile=listener.cert,
        ssl_keyfile=listener.key,
    )
    try:
        config.load()
    except (OSError, ssl.SSLError) as error:
        raise GatecellError(f"--tls-cert and --tls-key need a PEM pair: {error}.") from None
    with _bind(listener.address) as bound:
        address = listener.address._replace(port=bound.getsockname()[1])
        scheme = "https" if listener.cert else "http"
        print(f"gatecell: MCP is at {scheme}://{address}{PATH}", file=sys.stderr, flush=True)
        try:
            await uvicorn.Server(config).serve([bound])
        finally:
            await hall.close()


def _require_protection(listener: Listener) -> None:
    if (listener.cert is None) != (listener.key is None):
        raise GatecellError("--tls-cert and --tls-key go together.")
    if not (listener.address.is_local or listener.cert or listener.behind_proxy):
        raise GatecellError(
            f"{listener.address} is reachable from other machines, so keys would travel in clear"
            " text. Give --tls-cert and --tls-key, or --tls-ends-upstream if a proxy ends TLS."
        )


def _bind(address: Address) -> socket.socket:
    if address.port is None:
        raise GatecellError("--listen needs a host and port, like 127.0.0.1:7414.")
    try:
        return address.listen()
    except OSError as error:
        raise GatecellError(f"Cannot listen on {address}: {error.strerror}.") from None


def _has_no_run(scope: Scope, headers: Headers) -> bool:
    """With no sessions, all who use one key would share files and a budget.

    A client that knows the older revisions takes the refusal as its cue to open a session.
    """
    sessionless = headers.get("mcp-protocol-version") not in (None, *HANDSHAKE_PROTOCOL_VERSIONS)
    return sessionless and not QueryParams(scope["query_string"]).get("run")


@lru_cache(16)
def _is_local(authority: str) -> bool:
    with suppress(ValueError):
        return Address(urlsplit(f"//{authority}").hostname or "", 0).is_local
    return False


def _refusal_for(error: GatecellError) -> JSONResponse:
    if isinstance(error, Unauthenticated):
        return _refusal(401, str(error), {"WWW-Authenticate": 'Bearer realm="gatecell"'})
    if isinstance(error, Forbidden):
        return _refusal(403, str(error))
    if isinstance(error, RetryLater):
        return _refusal(503, str(error), {"Retry-After": str(math.ceil(error.retry_after))})
    # Nobody has shown a valid key yet, and the cause names the server's address.
    print(f"gatecell: {error}", file=sys.stderr, flush=True)
    return _refusal(503, "The gatecell server does not answer.")


def _refusal(status: int, message: str, headers: dict[str, str] | None = None) -> JSONResponse:
    error = {"code": -32600, "message": message}
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, status, headers)
