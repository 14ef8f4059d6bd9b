"""What a tool may reach, how much of it, and how the server gets there."""

import ipaddress
import re
from functools import cached_property
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, Field, IPvAnyAddress, field_validator, model_validator

from gatecell.config.base import LocalPath, Name, Section
from gatecell.config.quantities import Size
from gatecell.config.tokens import PLACEHOLDER, Scope, arguments_in
from gatecell.units import GIB, MIB

_PORTS = {"http": 80, "https": 443}
_AUTHORITY = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[^:\[\]]+)(?::([0-9]{1,5}))?")
_HOST_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*(?!(?:[0-9]+|0x[0-9a-f]*)$)[a-z0-9_-]{1,63}")
_URL = re.compile(r"(?:([A-Za-z][A-Za-z0-9+.-]*)://)?([^/?#]*)(/[^?#]*)?(?:\?([^#]*))?")
_METHOD = re.compile(
    "GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|QUERY"
    "|PROPFIND|PROPPATCH|MKCOL|COPY|MOVE|LOCK|UNLOCK|REPORT|SEARCH"
)


def parse_host(text: str) -> str:
    """The one spelling of a name or address. Forms to be guessed at (`127.1`) are refused."""
    name = text.lower().removesuffix(".")
    if text.isascii() and len(name) <= 253 and _HOST_NAME.fullmatch(name):
        return name
    try:
        return str(ipaddress.ip_address(text.removeprefix("[").removesuffix("]")))
    except ValueError:
        raise ValueError(
            f"{text!r} is not a host: write it like api.example.com (in ASCII) or 192.0.2.1"
        ) from None


class Origin(NamedTuple):
    """Where a request goes. In a rule, `host` may start with `*.`."""

    scheme: str
    host: str
    port: int

    @classmethod
    def parse(cls, scheme: str, authority: str) -> Self:
        if scheme not in _PORTS:
            raise ValueError(
                f"{scheme}:// is not supported: use https://, http://,"
                " or host:port with `tunnel: true`"
            )
        if "@" in authority:
            raise ValueError("a URL may not hold a user or password: use a secret")
        match = _AUTHORITY.fullmatch(authority)
        if not match or not 0 < (port := int(match[2] or _PORTS[scheme])) < 65536:
            raise ValueError(f"{authority!r} is not a host and port, like api.example.com:443")
        return cls(scheme, parse_host(match[1]), port)

    def names(self, host: str) -> bool:
        # A host's last label is never a number, so a wildcard cannot match an address.
        return host.endswith(self.host[1:]) if self.host.startswith("*.") else host == self.host

    @property
    def endpoint(self) -> str:
        """`host:port`."""
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def authority(self) -> str:
        """As in a Host header: without the scheme's own port."""
        return self.endpoint.removesuffix(f":{_PORTS[self.scheme]}")

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


def split_url(url: str) -> tuple[Origin, str]:
    """The origin of a full URL, and its path and query exactly as written."""
    match = _URL.fullmatch(url)
    if not match or not match[1] or not re.fullmatch(r"[!-~]+", url):
        raise ValueError("this is not a full URL, like https://example.com/path")
    query = "" if match[4] is None else f"?{match[4]}"
    return Origin.parse(match[1].lower(), match[2]), (match[3] or "/") + query


class Pattern(NamedTuple):
    """The parts of a rule's `allow:` line."""

    methods: tuple[str, ...]
    """Empty for any method."""
    origin: Origin
    segments: tuple[str, ...]
    """Of the path, without a closing `**`."""
    prefix: bool
    """Whether the path may go on after `segments`."""
    query: tuple[tuple[str, str], ...]
    """Names with their values; `*` stands for any value or none."""


def _parse_pattern(allow: str) -> Pattern:
    *words, url = allow.split() or [""]
    methods = tuple(dict.fromkeys(re.findall(r"[^\s,]+", " ".join(words).upper())))
    if unknown := [method for method in methods if not _METHOD.fullmatch(method)]:
        raise ValueError(
            f"{unknown[0]!r} is not an HTTP method: write a rule like"
            " `GET,POST https://api.example.com/v1/**`, with no space in the URL"
        )
    match = _URL.fullmatch(url)
    if not match:
        raise ValueError("a rule cannot hold a #fragment, since requests never carry one")
    scheme, authority, path, query = match.groups()
    if path is None and query is not None:
        raise ValueError("put a path before the query, such as /search or /**")
    origin = _parse_origin(scheme, authority)
    return Pattern(methods, origin, *_parse_path(path or "/**"), _parse_query(query or ""))


def _parse_origin(scheme: str | None, authority: str) -> Origin:
    named = authority.removeprefix("*.")
    if "{" in named:
        raise ValueError("an {argument} may stand in the path or query, not in the host or port")
    if "*" in named:
        raise ValueError("in a host, * stands only for the leading labels, as in *.example.com")
    origin = Origin.parse((scheme or "https").lower(), named)
    if not scheme and origin.port == 80:
        raise ValueError(f"a rule with no scheme means HTTPS: write http://{authority}")
    if named == authority:
        return origin
    if not _HOST_NAME.fullmatch(origin.host):
        raise ValueError("*. goes before a name, not before an address")
    return origin._replace(host=f"*.{origin.host}")


def _parse_path(path: str) -> tuple[tuple[str, ...], bool]:
    arguments_in(path)
    segments = tuple(path.removesuffix("/**").split("/")[1:])
    if any("*" in segment and segment != "*" for segment in segments):
        raise ValueError("in a path, * stands for one whole segment and a closing /** for the rest")
    if {".", ".."} & set(segments) or "" in segments[:-1]:
        raise ValueError(f"{path!r} has an empty, '.' or '..' segment: write the path without it")
    return segments, path.endswith("/**")


def _parse_query(query: str) -> tuple[tuple[str, str], ...]:
    arguments_in(query)
    named: dict[str, str] = {}
    for parameter in filter(None, query.split("&")):
        name, equals, value = parameter.partition("=")
        if not name or name in named or "*" in name or PLACEHOLDER.search(name):
            raise ValueError(f"name each query parameter once, like ?q={{text}}&page=*: {name!r}")
        named[name] = value if equals else "*"
    return tuple(named.items())


class EgressRule(Section):
    """One line of a tool's allowlist."""

    allow: str
    """Methods and a URL, like `GET https://api.example.com/v1/tickets/{id}`."""
    secret: Name | None = None
    """The entry of `secrets:` that the broker adds."""
    scopes: tuple[Scope, ...] = ()
    """Asked for when the secret is an `oauth2:` one."""
    private: bool = False
    """Lets this rule reach a loopback or private address."""
    tunnel: bool = False
    """Passes bytes through unread."""

    @cached_property
    def pattern(self) -> Pattern:
        return _parse_pattern(self.allow)

    @property
    def arguments(self) -> tuple[str, ...]:
        """The names of the tool's arguments that the rule uses."""
        return arguments_in(self.allow)

    @model_validator(mode="before")
    @classmethod
    def _from_a_bare_line(cls, written: object) -> object:
        return {"allow": written} if isinstance(written, str) else written

    @field_validator("allow")
    @classmethod
    def _parses(cls, allow: str) -> str:
        _parse_pattern(allow)
        return allow

    @model_validator(mode="after")
    def _can_be_enforced(self) -> Self:
        methods, origin, segments, prefix, query = self.pattern
        if self.tunnel and self.secret:
            raise ValueError("a tunnel never carries a secret: remove `secret` or `tunnel`")
        if self.tunnel and (methods or segments or query or not prefix):
            raise ValueError("a tunnel is not read, so its rule can name only a host and port")
        if self.secret and origin.scheme == "http" and not self.private:
            raise ValueError(
                "a secret is not sent in the clear: use https://, or add `private: true`"
                " if the host is on a loopback or private address"
            )
        if self.scopes and not self.secret:
            raise ValueError("`scopes` are asked for by an oauth2 secret: add `secret`")
        if arguments_in(" ".join(self.scopes)):
            raise ValueError("the scopes of an oauth2 secret are fixed: remove the {argument}")
        return self


class EgressLimits(Section):
    """The caps on one call's traffic."""

    requests: int = Field(default=1000, ge=1)
    """Requests and tunnels, refused ones included."""
    connections: int = Field(default=64, ge=1)
    """Open at once."""
    upload: Size = 256 * MIB
    """Sent by one call."""
    download: Size = GIB
    """Received by one call."""


class UpstreamProxy(Section):
    """An HTTP proxy through which public addresses are reached."""

    url: str
    """Like http://proxy.example.com:3128."""
    secret: Name | None = None
    """Sent as Proxy-Authorization."""
    resolves_names: bool = False
    """Hands the proxy the name in place of a checked address; it must then guard addresses."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_bare_url(cls, written: object) -> object:
        return {"url": written} if isinstance(written, str) else written

    @field_validator("url")
    @classmethod
    def _is_an_http_proxy(cls, url: str) -> str:
        origin, target = split_url(url)
        if origin.scheme != "http" or target != "/":
            raise ValueError("write the proxy like http://proxy.example.com:3128")
        return url


class EgressSettings(Section):
    """How the broker reaches the outside, for all tools."""

    proxy: UpstreamProxy | None = None
    """An HTTP proxy through which public addresses are reached."""
    extra_cas: tuple[LocalPath, ...] = ()
    """PEM files of authorities to trust beside the system's."""
    hosts: dict[Annotated[str, AfterValidator(parse_host)], IPvAnyAddress] = Field(default={})
    """Addresses for names, used in place of DNS and classified like any other."""
