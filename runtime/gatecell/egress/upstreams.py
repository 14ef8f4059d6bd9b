"""Verified connections to upstreams, kept for a while when a later request can safely reuse one."""

import asyncio
from collections.abc import Hashable

import h11

from gatecell.config.egress import split_url
from gatecell.credentials.secrets import SecretUnavailable
from gatecell.egress.peer import Peer
from gatecell.egress.refusals import Refused
from gatecell.egress.routes import Route, Router
from gatecell.egress.wire import Wire

_IDLE_SECONDS = 30.0
_IDLE_KEPT = 64
_FORM_TIMEOUT = 20.0
_LONGEST_FORM_ANSWER = 256 * 1024


class Upstream(Peer):
    def __init__(self, wire: Wire, address: str) -> None:
        super().__init__(wire, h11.CLIENT)
        self.address = address


class IdleUpstreams:
    """Connections between requests. One is reused only under the key that it was kept with."""

    def __init__(self) -> None:
        self._idle: dict[Upstream, tuple[Hashable, asyncio.TimerHandle]] = {}
        self._closed = False

    def take(self, key: Hashable) -> Upstream | None:
        for upstream in [u for u, (kept, _) in reversed(self._idle.items()) if kept == key]:
            if upstream.wire.is_quiet:
                self._idle.pop(upstream)[1].cancel()
                return upstream
            self._drop(upstream)
        return None

    def keep(self, key: Hashable, upstream: Upstream) -> None:
        """Closes it instead if its last exchange did not end exactly where it should."""
        if self._closed or not upstream.start_over() or upstream.http.trailing_data[0]:
            upstream.wire.abort()
            return
        if len(self._idle) >= _IDLE_KEPT:
            self._drop(next(iter(self._idle)))
        timer = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._drop, upstream)
        self._idle[upstream] = key, timer

    def close(self) -> None:
        self._closed = True
        for upstream in list(self._idle):
            self._drop(upstream)

    def _drop(self, upstream: Upstream) -> None:
        self._idle.pop(upstream)[1].cancel()
        upstream.wire.abort()


async def post_form(
    router: Router, url: str, headers: list[tuple[str, str]], body: bytes
) -> tuple[int, bytes]:
    """The broker's own request to a token endpoint. The operator named it, so it may be private."""
    origin, target = split_url(url)
    try:
        wire, _ = await router.connect(Route(origin, private=True, carries_secret=True))
    except Refused as refused:
        raise SecretUnavailable(f"the token endpoint cannot be used: {refused}") from None
    peer, answer = Peer(wire, h11.CLIENT), b""
    headers = [("Host", origin.authority), ("Content-Length", str(len(body))), *headers]
    try:
        async with asyncio.timeout(_FORM_TIMEOUT):
            request = h11.Request(method="POST", target=target, headers=headers)
            await peer.send(request, h11.Data(body), h11.EndOfMessage())
            status = (await peer.response()).status_code
            while isinstance(event := await peer.receive(), h11.Data):
                if len(answer := answer + event.data) > _LONGEST_FORM_ANSWER:
                    raise SecretUnavailable("the token endpoint's answer is too long")
    except (OSError, h11.RemoteProtocolError):
        raise SecretUnavailable("the token endpoint gave no complete answer") from None
    finally:
        wire.abort()
    return status, answer
