"""Where the `install_packages` builtin gets packages, and which ones it may be asked for."""

import re
from functools import cached_property
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from gatecell.config.base import Mistake, Name, Section
from gatecell.config.egress import EgressRule, split_url


def _is_a_base_url(url: str) -> str:
    origin, path = split_url(url)
    if re.search(r"[?*{}]", path):
        raise ValueError("write a plain URL, like https://packages.example.com/simple")
    return f"{origin}{path.rstrip('/')}"


BaseUrl = Annotated[str, AfterValidator(_is_a_base_url)]


class Packages(Section):
    pip: BaseUrl | None = None
    """A simple index."""
    npm: BaseUrl | None = None
    """An npm registry."""
    downloads: tuple[BaseUrl, ...] = ()
    """Where the indexes keep their files, if that is not under their own URLs."""
    allow: tuple[Annotated[str, Field(pattern=r"^[\w@/.*-]+$")], ...] | None = None
    """The names that a call may ask for, with `*` for any text. Left out, any name."""
    secret: Name | None = None
    """Sent to the hosts of the indexes, and to no other."""
    private: bool = False
    """Lets these URLs be on a loopback or private address."""

    @property
    def indexes(self) -> dict[str, str]:
        return {name: url for name, url in (("pip", self.pip), ("npm", self.npm)) if url}

    @cached_property
    def egress(self) -> tuple[EgressRule, ...]:
        trusted = {split_url(url)[0] for url in self.indexes.values()}
        return tuple(
            EgressRule(
                allow=f"GET {url}/**",
                secret=self.secret if split_url(url)[0] in trusted else None,
                private=self.private,
            )
            for url in dict.fromkeys((*self.indexes.values(), *self.downloads))
        )

    @model_validator(mode="after")
    def _names_an_index(self) -> Self:
        if not self.indexes:
            raise Mistake("name an index, as in `pip: https://packages.example.com/simple`")
        _ = self.egress  # A fault in the rules shows now, at this place in the file.
        return self
