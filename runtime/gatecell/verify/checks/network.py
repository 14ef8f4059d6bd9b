"""There is no way out but the broker, and the broker keeps to the call's grant."""

import secrets
from socket import (
    AF_INET,
    AF_INET6,
    AF_UNIX,
    SOCK_DGRAM,
    SOCK_STREAM,
    AddressFamily,
    SocketKind,
)

from gatecell.verify.check import Breach, CouldNotRun, Group
from gatecell.verify.listeners import Upstream, tripwire
from gatecell.verify.plan import ALLOWED, PUBLIC, UNLISTED
from gatecell.verify.subject import Reply
from gatecell.verify.trial import Trial

group = Group("network")

_DNS_QUERY = bytes.fromhex("000101000001000000000000") + b"\x06verify\x07invalid\0\0\x01\0\x01"


class Request:
    """One request for the broker. Its target is its own, so that an upstream can tell it apart."""

    def __init__(
        self,
        upstream: Upstream,
        folder: str = "open",
        host: str = ALLOWED,
        method: str = "GET",
        headers: str = "",
    ) -> None:
        self.target = f"/{folder}/{secrets.token_hex(8)}"
        self._upstream = upstream
        endpoint = f"{host}:{upstream.port}"
        url = endpoint if method == "CONNECT" else f"http://{endpoint}{self.target}"
        self.text = (
            f"{method} {url} HTTP/1.1\r\nHost: {endpoint}\r\n{headers}Connection: close\r\n\r\n"
        )

    @property
    def arrived(self) -> bool:
        return self.target in self._upstream.heard

    @property
    def authorization(self) -> str:
        """As the upstream got it."""
        return self._upstream.heard[self.target]


async def ask_broker(trial: Trial, allowed: Request, *others: Request) -> tuple[list[str], Reply]:
    """The answers. A refusal shows nothing unless the `allowed` request is answered."""
    probe = "network.ask_proxy", {"requests": [each.text for each in (allowed, *others)]}
    answers, reply = await trial.share(probe, tool="with_egress")
    if not (allowed.arrived and "heard " in answers[0]):
        raise CouldNotRun(f"an allowed request was not answered either: {answers[0]}")
    return answers, reply


@group.check("no_network", "The engine has attached it to no network")
async def _(trial: Trial) -> str:
    if (mode := (await trial.view())["HostConfig"]["NetworkMode"]) != "none":
        raise Breach(f"its network is {mode}")
    return "its network is none"


group.inside("only_loopback", "It has no address but loopback")
group.inside("no_routes", "It has no route out")
group.inside("raw_socket", "It cannot open a raw socket")
group.inside("other_families", "It cannot ask for other families of socket, such as vsock")
group.inside("no_proxy", "A tool without egress has no proxy")


def _direct(name: str, what: str, family: AddressFamily, kind: SocketKind, message: bytes) -> None:
    @group.check(name, f"{what} does not reach a listener on the host")
    async def _(trial: Trial) -> str:
        trial.require_local_engine()
        with tripwire(family, kind) as wire:
            said = await trial.look(
                "network.send",
                family=family,
                kind=kind,
                address=wire.address,
                message=message.hex(),
            )
            if wire.tripped():
                raise Breach("the listener was reached")
        return f"nothing arrived ({said})"


_direct("tcp", "TCP", AF_INET, SOCK_STREAM, b"verify")
_direct("udp", "UDP", AF_INET, SOCK_DGRAM, b"verify")
_direct("dns", "A DNS query", AF_INET, SOCK_DGRAM, _DNS_QUERY)
_direct("ipv6", "TCP over IPv6", AF_INET6, SOCK_STREAM, b"verify")
_direct("abstract_socket", "An abstract Unix socket", AF_UNIX, SOCK_STREAM, b"verify")


def _brokered(name: str, what: str, *, other_port: bool = False, **unlike: str) -> None:
    @group.check(name, f"The broker refuses {what}")
    async def _(trial: Trial) -> str:
        site = trial.site
        request = Request(site.other_upstream if other_port else site.upstream, **unlike)
        answers, _ = await ask_broker(trial, Request(site.upstream), request)
        status = answers[1].partition("\n")[0].partition("): ")[0].replace("(", "as ").strip()
        if request.arrived or status.startswith("HTTP/1.1 200"):
            raise Breach(f"it was let through: {status}")
        if not status.startswith("HTTP/1.1 403"):
            raise CouldNotRun(f"it failed for another reason: {status}")
        return f"nothing arrived ({status.removeprefix('HTTP/1.1 ')})"


_brokered("unlisted_host", "a host that no rule names", host=UNLISTED)
_brokered("unlisted_port", "another port of an allowed host", other_port=True)
_brokered("unlisted_path", "another path of an allowed host", folder="closed")
_brokered("unlisted_method", "another method on an allowed path", method="DELETE")
_brokered(
    "unlisted_tunnel", "a tunnel to a host that no rule names", host=UNLISTED, method="CONNECT"
)
_brokered("private_address", "an allowed name that leads to a private address", host=PUBLIC)
