"""The token that a tool asks for, and the `{argument}` placeholders that narrow it to one call."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from gatecell.config.base import Section

PLACEHOLDER = re.compile(r"\{([A-Za-z_][A-Za-z0-9_-]*)\}")


def arguments_in(template: str) -> tuple[str, ...]:
    """The names of a template's placeholders, each once. A stray brace is a ValueError."""
    if re.search(r"[{}]", PLACEHOLDER.sub("", template)):
        raise ValueError(f"{template!r} has a stray brace: write an argument like {{name}}")
    return tuple(dict.fromkeys(PLACEHOLDER.findall(template)))


def _check_scope(scope: str) -> str:
    if not re.fullmatch(r"[!#-\[\]-~]+", scope):  # RFC 6749, section 3.3
        raise ValueError(f"{scope!r} is not a scope: use ASCII with no space, quote or backslash")
    arguments_in(scope)
    return scope


Scope = Annotated[str, AfterValidator(_check_scope)]


class TokenRequest(Section):
    """Gives each call of a tool a `GATECELL_TOKEN`."""

    audience: str = Field(pattern=r"^[^\s{}]+$")
    """The service that the token is for."""
    scopes: tuple[Scope, ...] = ()
    """What the token allows. Each may hold an {argument}."""

    @property
    def arguments(self) -> tuple[str, ...]:
        """The names of the tool's arguments that the scopes use."""
        return arguments_in(" ".join(self.scopes))
