"""Where the server listens, and how it stops."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, HttpUrl, model_validator

from gatecell.addresses import DEFAULT_ADDRESS, Address
from gatecell.config.base import LocalPath, Mistake, Section
from gatecell.config.quantities import Duration

ListenAddress = Annotated[Address, BeforeValidator(Address.parse)]


def _address_or_off(value: object) -> Address | bool:
    return False if value is False or value == "off" else Address.parse(value)


def _origin_only(url: HttpUrl) -> HttpUrl:
    if url.path != "/" or url.query or url.fragment or url.username or url.password:
        raise ValueError("give only a scheme, host and port, like https://gatecell.example.com")
    if url.scheme == "http" and not Address(str(url.host).strip("[]"), url.port).is_local:
        raise ValueError("keys would travel to this address in clear text; use https")
    return url


class Tls(Section):
    cert: LocalPath
    """A PEM certificate chain."""
    key: LocalPath
    """Its key, as unencrypted PEM."""
    client_ca: LocalPath | None = None
    """If given, clients must show a certificate that it signed."""


class Server(Section):
    listen: ListenAddress = Address.parse(DEFAULT_ADDRESS)
    """The gRPC address, as HOST:PORT or unix:PATH."""
    http: Annotated[Address | Literal[False], BeforeValidator(_address_or_off)] | None = None
    """Where the console is served and services check call tokens, or `off`."""
    console_url: Annotated[HttpUrl, AfterValidator(_origin_only)] | None = None
    """The address at which browsers reach `http`, if a proxy or a DNS name is in front of it."""
    tls: Tls | None = None
    """Needed for an address that other machines can reach."""
    tls_ends_upstream: bool = False
    """Says that a proxy in front ends TLS."""
    drain: Duration = 30.0
    """How long running calls get to finish after SIGTERM."""

    @property
    def checks_tokens(self) -> bool:
        """Whether services have a fixed place to check call tokens."""
        return bool(self.http)

    def console_at(self, bound: Address) -> str:
        """The console's URL, with no slash at its end."""
        if self.console_url:
            return str(self.console_url).removesuffix("/")
        if bound.host in ("0.0.0.0", "::"):
            bound = bound._replace(host="localhost")
        return f"{'https' if self.tls else 'http'}://{bound}"

    @model_validator(mode="after")
    def _is_protected(self) -> Self:
        self.require_protection(self.listen, "listen")
        if self.http:
            self.require_protection(self.http, "http")
        return self

    def require_protection(self, address: Address, *place: str) -> None:
        if not (address.is_local or self.tls or self.tls_ends_upstream):
            raise Mistake(
                f"{address} is reachable from other machines, so keys would travel in clear text;"
                " add server.tls with a cert and key, or set server.tls_ends_upstream: true if a"
                " proxy in front ends TLS",
                *place,
            )
