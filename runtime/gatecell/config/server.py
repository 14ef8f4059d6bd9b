"""Where the server listens, and how it stops."""

from typing import Annotated, Self

from pydantic import BeforeValidator, model_validator

from gatecell.addresses import DEFAULT_ADDRESS, Address
from gatecell.config.base import LocalPath, Mistake, Section
from gatecell.config.quantities import Duration

ListenAddress = Annotated[Address, BeforeValidator(Address.parse)]


class Tls(Section):
    cert: LocalPath
    key: LocalPath
    client_ca: LocalPath | None = None
    """If given, clients must show a certificate that it signed."""


class Server(Section):
    listen: ListenAddress = Address.parse(DEFAULT_ADDRESS)
    http: ListenAddress | None = None
    """Where services check call tokens."""
    tls: Tls | None = None
    tls_ends_upstream: bool = False
    drain: Duration = 30.0
    """How long running calls get to finish after SIGTERM."""

    @property
    def checks_tokens(self) -> bool:
        """Whether services have a fixed place to check call tokens."""
        return self.http is not None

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
