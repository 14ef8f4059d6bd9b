"""The packages that are baked into a profile's image."""

import re
from typing import Annotated

from pydantic import AfterValidator

from gatecell.config.base import Section


def _is_a_requirement(text: str) -> str:
    # Each is an argument of its installer, which must not take it for an option, a path or a URL.
    if not re.fullmatch(r"(@[\w.-]+/)?[A-Za-z0-9][\w .,:+*@^~<>=!\[\]-]*", text, re.ASCII):
        raise ValueError("write a package's name, with a version if you like, as in scipy==1.14.1")
    return text


Requirements = tuple[Annotated[str, AfterValidator(_is_a_requirement)], ...]


class Baked(Section):
    """Installed in this order."""

    apt: Requirements = ()
    """Debian packages."""
    pip: Requirements = ()
    """Python packages."""
    npm: Requirements = ()
    """Node packages."""
