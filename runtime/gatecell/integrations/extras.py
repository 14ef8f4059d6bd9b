"""Says how to get a framework that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from gatecell.errors import GatecellError


class MissingExtra(GatecellError, ImportError):
    """A framework is not installed, or is too old."""


@contextmanager
def needs(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise MissingExtra(
            f"This needs a package that is missing or too old ({error})."
            f" Run: pip install 'gatecell[{extra}]'"
        ) from error
