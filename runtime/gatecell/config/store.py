"""Where a deployment keeps its state, when that is not in a server's state folder."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from gatecell.config.base import Mistake, Section
from gatecell.config.blobs import Blobs
from gatecell.config.quantities import Duration
from gatecell.config.secrets import Source


class StoreSettings(Section):
    postgres: Source | None = None
    """Where to find the URL of a PostgreSQL database, which several servers can share."""
    key: Source | None = None
    """Where to find the secret that encrypts the signing keys in that database."""
    blobs: Blobs | None = None
    """An S3-compatible bucket for the contents of workspaces."""
    lease: Annotated[Duration, Field(ge=3, le=300)] = 15.0
    """How long a server may be silent before the others take it for dead."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.postgres and not self.key:
            raise Mistake(
                "add `key: {env: GATECELL_STORE_KEY}`, a secret that all the servers have and the"
                " database does not",
                "postgres",
            )
        if self.postgres and not self.blobs:
            raise Mistake("add `blobs:`, a bucket in which all the servers find files", "postgres")
        if self.key and not self.postgres:
            raise Mistake("this belongs to a shared store: add `postgres:`, or remove it", "key")
        return self
