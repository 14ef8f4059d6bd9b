"""The `http_request` builtin.

It hands the broker the whole URL, and the broker speaks TLS to the upstream. So the cell needs no
handshake and no HTTP library, whose import alone would take longer than most requests. The broker
writes each response anew, which leaves just one spelling to read.
"""

from __future__ import annotations

import _socket
import codecs
import os
import re
import sys
from urllib.parse import SplitResult, quote, urljoin, urlsplit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO

_MOST_REDIRECTS = 10
_PIECE = 64 * 1024
_JUDGED = 512  # A body with a NUL this early is of no use to a model.
_NAME = r"[\w!#$%&'*+.^`|~-]+"
_SET_HERE = ("host", "connection", "content-length", "transfer-encoding", "expect")
_ABOUT_THE_BODY = ("content-type", "content-encoding", "content-language")
_FOR_ANY_ORIGIN = ("accept", "accept-encoding", "accept-language", "user-agent", *_ABOUT_THE_BODY)
_SHOWN = (
    r"content-(type|range|encoding)|location|link|etag|last-modified|retry-after|allow"
    r"|www-authenticate|(x-)?rate-?limit.*|x-(total|next).*"
)


def http_request(
    url: str, method: str = "GET", headers: dict[str, str] | None = None, body: str | None = None
) -> None:
    """Prints the upstream's answer, whatever its status. Fails if there is no whole answer."""
    try:
        _follow(url, method.upper(), _with_defaults(headers or {}, body), (body or "").encode())
    except ValueError as error:
        sys.exit(f"The request cannot be made: {error}.")
    except (OSError, EOFError):
        sys.exit("The answer broke off before its end.")


def _with_defaults(given: dict[str, str], body: str | None) -> dict[str, str]:
    headers = {"user-agent": "gatecell", "accept": "*/*"}
    if body:
        is_json = body.lstrip().startswith(("{", "["))
        headers["content-type"] = "application/json" if is_json else "text/plain; charset=utf-8"
    if token := os.environ.get("GATECELL_TOKEN"):
        headers["authorization"] = f"Bearer {token}"
    for name, value in given.items():
        if not re.fullmatch(_NAME, name, re.ASCII) or not value.isprintable():
            raise ValueError(f"the header {name!r} must have a plain name and one line of text")
        if name.lower() not in _SET_HERE:
            headers[name.lower()] = value
    return headers | {"accept-encoding": "identity"}


def _follow(url: str, method: str, headers: dict[str, str], body: bytes) -> None:
    if not re.fullmatch("[A-Z]+", method) or method == "CONNECT":
        raise ValueError(f"{method!r} is not a method like GET or POST")
    place = _parse(url)
    for _ in range(_MOST_REDIRECTS + 1):
        with _send(place, method, headers, body) as stream:
            status, fields = _read_head(stream)
            code = status[:3]
            empty = method == "HEAD" or code in ("204", "304")
            if "gatecell-refusal" in fields:
                sys.exit((status[4:] if empty else stream.read().decode()).strip())
            if code not in ("301", "302", "303", "307", "308") or "location" not in fields:
                return _show(status, fields, iter(()) if empty else _read_body(stream, fields))
        left, place = place, _parse(urljoin(place.geturl(), fields["location"]))
        print(f"HTTP {code}, redirected to {place.geturl()}")
        if (code == "303" and method != "HEAD") or (code in ("301", "302") and method == "POST"):
            method, body = "GET", b""
            headers = {name: text for name, text in headers.items() if name not in _ABOUT_THE_BODY}
        if place[:2] != left[:2]:  # Any other header may be a credential.
            headers = {name: text for name, text in headers.items() if name in _FOR_ANY_ORIGIN}
    sys.exit(f"Gave up after {_MOST_REDIRECTS} redirects.")


def _parse(url: str) -> SplitResult:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not re.fullmatch(r"\S+", parts.netloc):
        raise ValueError(f"{url!r} is not a full URL, like https://example.com/path")
    host = parts.netloc if parts.netloc.isascii() else parts.netloc.encode("idna").decode()
    path, query = (quote(text, safe="%/?:@!$&'()*+,;=[]") for text in parts[2:4])
    return SplitResult(parts.scheme, host.lower(), path or "/", query, "")


def _send(place: SplitResult, method: str, headers: dict[str, str], body: bytes) -> BinaryIO:
    own = {"host": place.netloc, "connection": "close"}
    if body or method in ("POST", "PUT", "PATCH"):
        own["content-length"] = str(len(body))
    fields = "".join(f"{name}: {value}\r\n" for name, value in (own | headers).items())
    host, _, port = urlsplit(os.environ["https_proxy"]).netloc.partition(":")
    broker = _socket.socket()
    broker.connect((host.encode(), int(port)))  # As text, the address would load the IDNA codec.
    broker.sendall(f"{method} {place.geturl()} HTTP/1.1\r\n{fields}\r\n".encode() + body)
    return open(broker.detach(), "rb")


def _read_head(stream: BinaryIO) -> tuple[str, dict[str, str]]:
    """The status with its reason, and the headers by their names in lower case."""
    status = _read_line(stream).partition(" ")[2]
    fields: dict[str, str] = {}
    while line := _read_line(stream):
        name, _, value = line.partition(": ")
        name = name.lower()
        fields[name] = f"{fields[name]}, {value}" if name in fields else value
    return status, fields


def _read_body(stream: BinaryIO, fields: dict[str, str]) -> Iterator[bytes]:
    if "content-length" in fields:
        yield from _read_exactly(stream, int(fields["content-length"]))
        return
    while size := int(_read_line(stream), 16):
        yield from _read_exactly(stream, size)
        _read_line(stream)


def _read_line(stream: BinaryIO) -> str:
    line = stream.readline()
    if not line.endswith(b"\r\n"):
        raise EOFError
    return line[:-2].decode(errors="replace")


def _read_exactly(stream: BinaryIO, size: int) -> Iterator[bytes]:
    while size:
        if not (piece := stream.read(min(size, _PIECE))):
            raise EOFError
        size -= len(piece)
        yield piece


def _show(status: str, fields: dict[str, str], body: Iterator[bytes]) -> None:
    shown = [f"{name}: {value}" for name, value in fields.items() if re.fullmatch(_SHOWN, name)]
    print(f"HTTP {status}".strip(), *shown, "", sep="\n")
    decoder = codecs.getincrementaldecoder(_charset(fields.get("content-type", "")))("replace")
    first = b""
    while len(first) < _JUDGED and (piece := next(body, b"")):
        first += piece
    text = decoder.decode(first)
    if "\0" in text:
        print(f"[{len(first) + sum(map(len, body))} bytes that are not text]")
        return
    print(text, end="", flush=True)
    for piece in body:
        print(decoder.decode(piece), end="", flush=True)
    print(decoder.decode(b"", final=True), end="")


def _charset(content_type: str) -> str:
    """The one that the upstream declares, if Python has a text encoding of that name."""
    if declared := re.search(r'charset="?([\w-]+)', content_type, re.IGNORECASE):
        try:
            b"text".decode(declared[1], "replace")
        except (LookupError, UnicodeError):
            return "utf-8"
        return declared[1]
    return "utf-8"
