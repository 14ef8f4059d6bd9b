"""The engine alone: a container's whole life with a cell's settings, and no gatecell around it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import docker
import docker.errors
import requests
from docker.utils.socket import frames_iter

from benchmarks.harness.load import Job, Timing, drive


@contextmanager
def attached(api: docker.APIClient, container: str, params: dict | None = None) -> Iterator[Any]:
    stream = api.attach_socket(container, params)
    with closing(stream._response):  # It would complain later if only its socket were closed.
        yield stream


class BareEngine:
    def __init__(self, api: docker.APIClient, cell: str, job: Job) -> None:
        """Takes its settings from the live container `cell`, so that they cannot drift apart."""
        model = api.inspect_container(cell)
        self._api = api
        self._job = job
        self._settings = model["Config"] | {
            "Entrypoint": ["python3", "-c", job.code],
            "Labels": {},
            "HostConfig": model["HostConfig"] | {"AutoRemove": True},
        }

    def drive(self, calls: int, at_once: int) -> Timing:
        return drive(self._one_life, self._job, calls, at_once)

    def _one_life(self) -> str:
        api = self._api
        container = api.create_container_from_config(self._settings)["Id"]
        try:
            with attached(api, container) as stream:
                api.start(container)
                output = b"".join(data for _, data in frames_iter(stream, tty=False))
        except BaseException:
            api.remove_container(container, force=True)
            raise
        # A wait that arrives just as the container is removed is never answered.
        with suppress(docker.errors.NotFound, requests.ConnectionError):
            api.wait(container, condition="removed", timeout=1)
        return output.decode()
