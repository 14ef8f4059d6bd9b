"""Where a secret is kept, and how the broker adds it to a request. Never the value itself."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from gatecell.config.base import LocalPath, Section
from gatecell.config.egress import split_url

_FRAMING = {"host", "connection", "content-length", "transfer-encoding", "upgrade", "expect", "te"}


def _check_variable(name: str) -> str:
    # The text is not repeated, since a common slip is to paste the secret itself here.
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("give the name of an environment variable, like TICKETS_TOKEN")
    return name


Variable = Annotated[str, AfterValidator(_check_variable)]


class Source(Section):
    """A value in the server's environment or in a file on its machine."""

    env: Variable | None = None
    """The name of an environment variable."""
    file: LocalPath | None = None
    """A file's path."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        kinds = [kind for kind in ("env", "file", "oauth2") if kind in type(self).model_fields]
        if sum(getattr(self, kind) is not None for kind in kinds) != 1:
            raise ValueError(f"give exactly one of {', '.join(f'`{kind}`' for kind in kinds)}")
        return self


class OAuth2(Section):
    """The client credentials grant of RFC 6749, section 4.4."""

    token_url: str
    """The issuer's token endpoint."""
    client_id: str = Field(min_length=1)
    """The id by which the issuer knows this client."""
    client_secret: Source
    """Where the client's secret is."""
    client_auth: Literal["basic", "post"] = "basic"
    """Whether the client's id and secret travel in the Authorization header or in the form."""
    audience: str | None = None
    """Sent with each request for a token, for issuers that want one."""

    @field_validator("token_url")
    @classmethod
    def _is_a_url(cls, url: str) -> str:
        split_url(url)
        return url


class Basic(Section):
    """The half of a user and password that is not the secret."""

    user: str | None = Field(default=None, pattern=r"^[^:]*$")
    """The user, if the secret is the password."""
    password: str | None = None
    """The password, if the secret is the user."""

    @model_validator(mode="after")
    def _leaves_room_for_the_secret(self) -> Self:
        if (self.user is None) == (self.password is None):
            raise ValueError("give either `user` or `password`: the secret is the other one")
        return self


class Secret(Source):
    """Sent as `Authorization: Bearer ...` unless `basic` or `header` says otherwise."""

    oauth2: OAuth2 | None = None
    """Gets short-lived tokens from an issuer."""
    basic: Basic | None = None
    """Sends the secret by HTTP Basic authentication."""
    header: str | None = None
    """Sends the secret in this header, like X-Api-Key."""
    prefix: str = Field(default="", pattern=r"^([!-~][ -~]*)?$")
    """Goes before the secret in a named header, like `Token `."""
    placeholder: Variable | None = None
    """A variable that gets a stand-in in the cell, for an SDK that insists on a key."""

    @field_validator("header")
    @classmethod
    def _is_a_header(cls, name: str | None) -> str | None:
        if name is not None and (
            not re.fullmatch(r"[\w-]+", name, re.A) or name.lower() in _FRAMING
        ):
            raise ValueError(f"{name!r} cannot carry a secret: name a header like X-Api-Key")
        return name

    @model_validator(mode="after")
    def _is_added_one_way(self) -> Self:
        if self.basic and self.header:
            raise ValueError("give `basic` or `header`, not both")
        if self.prefix and not self.header:
            raise ValueError("`prefix` belongs to a named header: add `header`")
        return self
