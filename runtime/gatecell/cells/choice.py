"""Which back end a config asks for."""

from collections.abc import Callable

from gatecell.cells.backend import Backend
from gatecell.config.root import Config


def backend_for(config: Config) -> Callable[[str], Backend]:
    from gatecell.cells.docker import Docker  # docker-py is slow to import.

    return Docker
