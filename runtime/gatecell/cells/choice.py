"""Which back end a config asks for. Each is slow to import, so only that one is."""

import importlib.util
from collections.abc import Callable
from functools import partial

from gatecell.cells.backend import Backend
from gatecell.config.root import Config
from gatecell.errors import GatecellError


def backend_for(config: Config) -> Callable[[str], Backend]:
    if config.kubernetes:
        require_kubernetes_extra()
        from gatecell.cells.kubernetes.backend import Cluster

        return partial(Cluster, config.kubernetes)
    from gatecell.cells.docker import Docker

    return Docker


def require_kubernetes_extra() -> None:
    if not importlib.util.find_spec("aiohttp"):
        raise GatecellError("`kubernetes:` needs an extra: pip install 'gatecell[kubernetes]'")
