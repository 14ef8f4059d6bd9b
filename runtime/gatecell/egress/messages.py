"""Reads the head of a tool's request and writes the one that is sent in its place. No I/O."""

import re
from collections.abc import Iterable

import h11

from gatecell.config.egress import Origin, split_url
from gatecell.egress.peer import LONGEST_HEAD
from gatecell.egress.permits import Ask
from gatecell.egress.refusals import Reason, Refusal, Refused

Headers = list[tuple[bytes, bytes]]
Head = h11.Request | h11.Response

FRAMING = frozenset({b"content-length", b"transfer-encoding"})
_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer"
    b" upgrade http2-settings alt-svc".split()
)


def plain_name(header: bytes) -> bytes:
    """Some servers read `X_Name` as `X-Name`, so the two are judged alike."""
    return header.lower().replace(b"_", b"-")


def values(head: Head, name: bytes) -> list[bytes]:
    """The items of a header that is a list, in lower case."""
    lines = (value for header, value in head.headers if header == name)
    return [item for line in lines for item in line.lower().replace(b",", b" ").split()]


def body_length(head: Head) -> int | None:
    """The declared length; None if there is none or the body is chunked."""
    return next((int(value) for value in values(head, b"content-length")), None)


def is_ambiguous(head: Head) -> bool:
    """Whether two readers could disagree on where the message ends (RFC 9112, section 6)."""
    framing = [name for name, _ in head.headers if plain_name(name) in FRAMING]
    if len(framing) > 1 or not FRAMING.issuperset(framing):
        return True
    return framing == [b"transfer-encoding"] and head.http_version != b"1.1"


def head_size(head: Head) -> int:
    first_line = head.method + head.target if isinstance(head, h11.Request) else head.reason
    return len(first_line) + sum(len(name) + len(value) + 4 for name, value in head.headers)


def read_connect(request: h11.Request) -> Origin:
    _check_form(request)
    if _has_body(request):
        raise Refused(Reason.MALFORMED, "A CONNECT request may not have a body.")
    origin = _parse("https", request.target)
    # Clients often leave the port out of this Host header, and nothing is sent on from it.
    if any(_parse("https", host).host != origin.host for host in _hosts(request)):
        raise Refused(Reason.NAME_MISMATCH, f"The Host header must be {origin.endpoint}.")
    return origin


def read_request(request: h11.Request, connected: Origin | None) -> Ask:
    """`connected` is the origin of the CONNECT inside which the request came, if any."""
    _check_form(request)
    target = request.target.decode()
    if connected and target.startswith("/") and "#" not in target:
        origin = connected
    else:
        try:
            origin, target = split_url(target)
        except ValueError as error:
            raise Refused(Reason.MALFORMED, f"The target cannot be used: {error}.") from None
    expected = connected or origin
    if {origin, *(_parse(origin.scheme, host) for host in _hosts(request))} != {expected}:
        raise Refused(Reason.NAME_MISMATCH, f"The URL and Host must name {expected.authority}.")
    if b"websocket" in values(request, b"upgrade"):
        raise Refused(Reason.NEEDS_TUNNEL, "A WebSocket needs a rule with `tunnel: true`.")
    names = frozenset(plain_name(name).decode() for name, _ in request.headers)
    return Ask(request.method.decode(), origin, target, names, _has_body(request))


def end_to_end(head: Head, without: Iterable[bytes] = ()) -> Headers:
    """The headers meant for the far side. Framing stays, even if `Connection` names it."""
    dropped = {*_HOP_BY_HOP, *(set(values(head, b"connection")) - FRAMING), *without}
    return [pair for pair in head.headers.raw_items() if plain_name(pair[0]) not in dropped]


def outgoing(request: h11.Request, ask: Ask, added: Headers, without: set[bytes]) -> h11.Request:
    """What is sent upstream: the very target that was checked, with `added` replacing its like."""
    own = [(b"Host", ask.origin.authority.encode()), *added]
    if ask.has_body:
        # An upstream that ignores a body would read it as a next request, which nobody checked.
        own.append((b"Connection", b"close"))
    kept = end_to_end(request, {b"expect", *without, *(plain_name(name) for name, _ in own)})
    return h11.Request(method=request.method, target=ask.target, headers=own + kept)


def refusal_response(refusal: Refusal, with_body: bool) -> bytes:
    """Many clients show only the status line of a refused CONNECT, so that names the cause too."""
    body = f"gatecell: {refusal}\n".encode()
    return (
        f"HTTP/1.1 {403 if refusal.reason.is_policy else 502} gatecell: {str(refusal)[:300]}\r\n"
        f"Gatecell-Refusal: {refusal.reason}\r\n"
        "Content-Type: text/plain\r\n"
        "X-Content-Type-Options: nosniff\r\n"
        f"Content-Length: {len(body)}\r\n"
        "Connection: close\r\n\r\n"
    ).encode() + (body if with_body else b"")


def _check_form(request: h11.Request) -> None:
    if request.http_version not in (b"1.0", b"1.1"):
        raise Refused(Reason.NEEDS_TUNNEL, "HTTP/2 needs a rule with `tunnel: true`.")
    if not request.method.isupper():
        raise Refused(Reason.MALFORMED, "A method is written in capitals.")
    if is_ambiguous(request):
        raise Refused(Reason.MALFORMED, "Give one of Content-Length and Transfer-Encoding.")
    if head_size(request) > LONGEST_HEAD:
        raise Refused(Reason.MALFORMED, f"The request's head is over {LONGEST_HEAD} bytes.")
    if any(re.search(rb"[\x00-\x08\x0a-\x1f\x7f]", value) for _, value in request.headers):
        raise Refused(Reason.MALFORMED, "A header holds a control character.")


def _has_body(request: h11.Request) -> bool:
    return bool(body_length(request) or values(request, b"transfer-encoding"))


def _hosts(request: h11.Request) -> list[bytes]:
    return [value for name, value in request.headers if name == b"host"]


def _parse(scheme: str, authority: bytes) -> Origin:
    try:
        return Origin.parse(scheme, authority.decode("latin-1"))
    except ValueError as error:
        raise Refused(Reason.MALFORMED, f"The host cannot be used: {error}.") from None
