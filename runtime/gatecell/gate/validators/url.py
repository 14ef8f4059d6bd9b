"""URLs: read as a browser reads them, and passed on in the form that every client reads alike."""

import re
from urllib.parse import unquote

from ada_url import parse_url

from gatecell.config.base import Mistake
from gatecell.config.validators import UrlValidator
from gatecell.gate.arguments.wording import listed
from gatecell.gate.validators.objection import Objection, from_globs
from gatecell.globs import any_of, expression

_USUAL_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443, "ftp": 21}
_NAME = re.compile(r"(?:[a-z0-9_-]+\.)+[a-z][a-z0-9-]*")
_HOST = re.compile(r"[a-z0-9_.-]+|\[[0-9a-f:]+\]")
# What a server may turn into another path once it is decoded: more encoding, a backslash, a control
# character, bytes that are no UTF-8, or a dot segment with something after it.
_UNCLEAR_PATH = re.compile(r"%[0-9a-fA-F]{2}|[\\\x00-\x1f\ufffd]|/\.+[; ]")
# curl expands these into other URLs, which were not checked.
_RANGES = str.maketrans({"[": "%5B", "]": "%5D", "{": "%7B", "}": "%7D"})


class UrlCheck:
    longest = 8192
    total = 256 * 1024

    def __init__(self, spec: UrlValidator) -> None:
        self._spec = spec
        hosts = [_host(host, index) for index, host in enumerate(spec.hosts)]
        self._hosts = frozenset(host for host in hosts if host[0] != "*")
        self._suffixes = tuple(host[1:] for host in hosts if host[0] == "*")
        for index, path in enumerate(spec.paths):
            if not path.startswith("/"):
                raise Mistake(f"a URL's path starts with '/': write '/{path}'", "paths", index)
        self._any_path = "/**" in spec.paths
        self._paths = from_globs(lambda: any_of(map(expression, spec.paths)), paths=spec.paths)

    def __call__(self, text: str) -> str:
        spec = self._spec
        try:
            href = parse_url(text, attributes=("href",))["href"]
        except ValueError:
            raise Objection(
                "is not an absolute URL", hint=f"Write it like {spec.schemes[0]}://host/path."
            ) from None
        # The canonical form is regular, so cutting it up judges the very text that is passed on.
        scheme, _, rest = href.partition(":")
        if scheme not in spec.schemes:
            raise _not_allowed("scheme", scheme, spec.schemes)
        authority, _, rest = rest[2:].partition("/")
        rest = rest.translate(_RANGES)
        if "@" in authority:
            raise Objection("holds a user name or a password", hint="Leave them out.")
        host, _, port = authority.rpartition(":")
        if not host or not port.isdigit():
            host, port = authority, str(_USUAL_PORTS[scheme])
        if host not in self._hosts and not (
            host.endswith(self._suffixes) and _NAME.fullmatch(host)
        ):
            raise _not_allowed("host", host, spec.hosts)
        if int(port) not in (ports := spec.ports or (_USUAL_PORTS[scheme],)):
            raise _not_allowed("port", port, ports)
        if not self._any_path:
            path = "/" + rest.partition("#")[0].partition("?")[0]
            decoded = unquote(path)
            if "%2f" in path.lower() or _UNCLEAR_PATH.search(decoded):
                raise Objection(
                    "has a path that servers read in different ways",
                    path,
                    hint="Leave out encoded slashes, double encoding and '..;'.",
                )
            if not self._paths(decoded):
                raise _not_allowed("path", path, spec.paths)
        return f"{scheme}://{authority}/{rest}"


def _not_allowed(what: str, found: str, allowed: tuple[object, ...]) -> Objection:
    hint = f"Allowed: {listed(map(str, allowed))}."
    return Objection(f"has a {what} that is not allowed", found, hint=hint)


def _host(written: str, index: int) -> str:
    if written == "*":
        return written
    wildcard = "*." if written.startswith("*.") else ""
    name = written.removeprefix(wildcard)
    try:
        host = parse_url(f"http://{name}:1/", attributes=("hostname",))["hostname"]
    except ValueError:
        host = ""
    if not _HOST.fullmatch(host) or re.search(r"[/\\@?#]", name):
        raise Mistake(
            f"{written!r} is not a host: write it like api.example.com, *.example.com or [::1],"
            " with no scheme, port or path",
            "hosts",
            index,
        )
    return wildcard + host
