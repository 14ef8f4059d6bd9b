"""From an allowed name to a verified connection: resolve, classify, dial what was checked."""

import asyncio
import ipaddress
import socket
import ssl
from collections.abc import Awaitable, Callable, Container, Sequence
from contextlib import suppress
from typing import NamedTuple

import h11
import psutil

from gatecell.config.egress import EgressSettings, Origin, split_url
from gatecell.egress.addresses import Address, AddressClass, classify
from gatecell.egress.messages import Headers
from gatecell.egress.peer import Peer
from gatecell.egress.refusals import Reason, Refused
from gatecell.egress.trust import Trust
from gatecell.egress.wire import Wire

Resolver = Callable[[str], Awaitable[Sequence[str]]]
"""The addresses of a name. Raises OSError."""
Dialer = Callable[[str, int], Awaitable[Wire]]
"""Connects to an address, never a name. Raises OSError."""

_TIMEOUT = 15.0
_TIMEOUT_WITH_MORE_TO_TRY = 2.0
_ADDRESSES_TRIED = 4


async def system_resolver(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


class Route(NamedTuple):
    """An origin with the terms on which it may be reached."""

    origin: Origin
    private: bool
    carries_secret: bool = False
    tunnel: bool = False

    @property
    def secret_in_the_clear(self) -> bool:
        return self.carries_secret and self.origin.scheme == "http"


class Router:
    def __init__(
        self,
        settings: EgressSettings,
        trust: Trust,
        own_ports: Container[int],
        resolver: Resolver,
        dialer: Dialer,
        proxy_headers: Callable[[], Awaitable[Headers]],
    ) -> None:
        self._hosts = settings.hosts
        self._proxy = split_url(settings.proxy.url)[0] if settings.proxy else None
        self._proxy_resolves = bool(settings.proxy and settings.proxy.resolves_names)
        self._trust = trust
        self._own_ports = own_ports
        self._own_addresses = {
            ipaddress.ip_address(found.address.partition("%")[0])
            for interface in psutil.net_if_addrs().values()
            for found in interface
            if found.family in (socket.AF_INET, socket.AF_INET6)
        }
        self._resolver, self._dialer = resolver, dialer
        self._proxy_headers = proxy_headers

    async def connect(self, route: Route) -> tuple[Wire, str]:
        """A connection and the address that it leads to. Raises Refused."""
        origin = route.origin
        addresses = await self._addresses(route)
        if self._proxy and not addresses:
            wire, address = await self._through(self._proxy, origin), "(resolved by the proxy)"
        else:
            kinds = {self._check(route, address) for address in addresses}
            proxy = self._proxy if kinds == {AddressClass.PUBLIC} else None
            wire, address = await self._first_to_answer(origin, addresses, proxy)
        try:
            if origin.scheme == "https" and not route.tunnel:
                await self._verify(wire, origin, address)
        except BaseException:
            wire.abort()
            raise
        return wire, address

    def _known(self, host: str) -> Address | None:
        try:
            return self._hosts.get(host) or ipaddress.ip_address(host)
        except ValueError:
            return None

    async def _addresses(self, route: Route) -> list[Address]:
        """Empty if the name is left to the upstream proxy."""
        host = route.origin.host
        if not self._proxy_resolves or route.secret_in_the_clear or self._known(host):
            return await self._resolve(host)
        if route.private:  # Such a host may lie on this side of the proxy.
            with suppress(Refused):
                return await self._resolve(host)
        return []

    async def _resolve(self, host: str) -> list[Address]:
        if known := self._known(host):
            return [known]
        try:
            async with asyncio.timeout(_TIMEOUT):
                found = await self._resolver(host)
        except OSError:
            found = []
        if not found:
            raise Refused(Reason.UNRESOLVED, f"The name {host} could not be resolved.")
        return [ipaddress.ip_address(address) for address in dict.fromkeys(found)]

    def _check(self, route: Route, address: Address) -> AddressClass:
        """One bad address refuses the whole name, whichever of them would have been dialled."""
        kind = classify(address, self._own_addresses)
        _, host, port = route.origin
        if kind is AddressClass.PUBLIC:
            if not route.secret_in_the_clear:
                return kind
            reason, why = Reason.CLEARTEXT_SECRET, "a public address, so a secret needs https://"
        elif kind is AddressClass.LOOPBACK and port in self._own_ports:
            reason, why = Reason.FORBIDDEN_ADDRESS, "gatecell's own port, which no rule can allow"
        elif kind in (AddressClass.LOOPBACK, AddressClass.PRIVATE):
            if route.private:
                return kind
            reason, why = Reason.PRIVATE_ADDRESS, f"a {kind} address, which needs `private: true`"
        else:
            reason, why = Reason.FORBIDDEN_ADDRESS, f"a {kind} address, which no rule can allow"
        raise Refused(reason, f"{host} leads to {why}.", str(address))

    async def _first_to_answer(
        self, origin: Origin, addresses: list[Address], proxy: Origin | None = None
    ) -> tuple[Wire, str]:
        *others, last = map(str, addresses[:_ADDRESSES_TRIED])
        for address in (*others, last):
            try:
                async with asyncio.timeout(
                    _TIMEOUT if address == last else _TIMEOUT_WITH_MORE_TO_TRY
                ):
                    if proxy:
                        return await self._through(proxy, origin._replace(host=address)), address
                    return await self._dialer(address, origin.port), address
            except OSError:
                continue
            except Refused:
                if address == last:
                    raise
        raise Refused(Reason.UNREACHABLE, f"{origin.endpoint} accepted no connection.", last)

    async def _through(self, proxy: Origin, target: Origin) -> Wire:
        headers = [(b"Host", target.endpoint.encode()), *await self._proxy_headers()]
        try:
            wire, _ = await self._first_to_answer(proxy, await self._resolve(proxy.host))
        except Refused:
            raise Refused(Reason.UNREACHABLE, "The upstream proxy cannot be reached.") from None
        peer, status = Peer(wire, h11.CLIENT), 0
        request = h11.Request(method="CONNECT", target=target.endpoint, headers=headers)
        try:
            async with asyncio.timeout(_TIMEOUT):
                await peer.send(request, h11.EndOfMessage())
                status = (await peer.response()).status_code
        except (OSError, h11.RemoteProtocolError):
            raise Refused(Reason.UNREACHABLE, "The upstream proxy gave no answer.") from None
        finally:
            if status // 100 != 2:
                wire.abort()
        if status // 100 != 2:
            raise Refused(Reason.UNREACHABLE, f"The upstream proxy answered with status {status}.")
        wire.unread(peer.http.trailing_data[0])
        return wire

    async def _verify(self, wire: Wire, origin: Origin, address: str) -> None:
        try:
            await wire.secure(self._trust.context, origin.host)
        except ssl.SSLCertVerificationError as error:
            problem = f"The certificate of {origin.host} is not trusted: {error.verify_message}"
            raise Refused(Reason.UPSTREAM_TLS, problem.rstrip(".") + ".", address) from None
        except OSError:
            problem = f"The TLS handshake with {origin.endpoint} failed."
            raise Refused(Reason.UPSTREAM_TLS, problem, address) from None
