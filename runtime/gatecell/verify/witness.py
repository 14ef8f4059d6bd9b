"""Who tells the harness about a cell from outside it: the Docker engine, or the API server."""

import asyncio
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import docker

from gatecell.cells import engine
from gatecell.cells.backend import Backend
from gatecell.cells.choice import require_kubernetes_extra
from gatecell.cells.docker import Docker
from gatecell.config.kubernetes import Kubernetes

if TYPE_CHECKING:
    from gatecell.cells.kubernetes.backend import Cluster

View = Mapping[str, Any]


class Engine:
    def __init__(self, api: docker.APIClient) -> None:
        self.api = api

    @property
    def is_here(self) -> bool:
        return engine.endpoint().url.scheme == "unix"

    def backend(self, owner: str) -> Backend:
        return Docker(owner)

    async def view(self, cell: str) -> View | None:
        """As `docker inspect` gives it. None once the container is gone."""

        def inspect() -> View | None:
            with engine.translated("describe a cell"):
                try:
                    return dict(self.api.inspect_container(cell))
                except docker.errors.NotFound:
                    return None

        return await asyncio.to_thread(inspect)


class ApiServer:
    is_here = False
    cluster: "Cluster"

    def __init__(self, settings: Kubernetes) -> None:
        require_kubernetes_extra()
        self._settings = settings

    def backend(self, owner: str) -> Backend:
        from gatecell.cells.kubernetes.backend import Cluster

        self.cluster = Cluster(self._settings, owner)
        return self.cluster

    async def view(self, cell: str) -> View | None:
        """The pod. None once it is gone."""
        return await self.cluster.pods.describe(cell)


Witness = Engine | ApiServer
