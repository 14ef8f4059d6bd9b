"""The S3-compatible bucket that holds workspaces' contents in place of the state folder."""

from typing import Any, Literal

from pydantic import Field, field_validator

from gatecell.config.base import LocalPath, Section
from gatecell.config.egress import split_url
from gatecell.config.secrets import Source


class AccessKey(Section):
    id: Source
    """Where the access key's id is."""
    secret: Source
    """Where its secret is."""


class Blobs(Section):
    bucket: str = Field(pattern=r"^[a-z0-9][a-z0-9._-]{1,61}[a-z0-9]$")
    """The bucket's name."""
    prefix: str = Field(default="gatecell", pattern=r"^[\w-]+([./][\w-]+)*$")
    """The folder in the bucket. It belongs to one deployment."""
    endpoint: str | None = None
    """For a service other than Amazon's."""
    region: str = Field(default="us-east-1", pattern=r"^[\w-]+$")
    """The bucket's region."""
    ca_file: LocalPath | None = None
    """A private authority that signed the endpoint's certificate."""
    credentials: AccessKey | Literal["platform"]
    """`platform` is the identity of the pod or machine."""

    @field_validator("endpoint")
    @classmethod
    def _is_an_origin(cls, url: str | None) -> str | None:
        if url is not None and ("@" in url or split_url(url)[1] != "/"):
            raise ValueError("give a scheme and a host alone, like https://s3.example.com")
        return url and url.rstrip("/")

    @field_validator("credentials", mode="before")
    @classmethod
    def _is_of_one_kind(cls, given: Any) -> Any:
        # The text is not repeated, since it may be the key itself.
        if isinstance(given, str) and given != "platform":
            raise ValueError("write `platform`, or give `id` and `secret`, each an `env` or `file`")
        return given
