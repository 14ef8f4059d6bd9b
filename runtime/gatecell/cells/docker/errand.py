"""Containers that do one piece of work while a profile is made ready. None serves a call."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import docker
import docker.errors

from gatecell.cells.docker import settings, strays

_PATIENCE = 120


class Failed(Exception):
    """The program did not start, or ended badly. The text is its last line."""


class NotStarted(Failed):
    """The text is the engine's."""


class Errands:
    def __init__(self, api: docker.APIClient, labels: Mapping[str, str]) -> None:
        self.api = api
        self._labels = labels

    @contextmanager
    def created(self, config: Mapping[str, Any]) -> Iterator[str]:
        labelled = {**config, "Labels": dict(self._labels)}
        container = self.api.create_container_from_config(labelled)["Id"]  # type: ignore[no-untyped-call]
        try:
            yield container
        finally:
            strays.remove(self.api, container)

    def run(self, container: str) -> str:
        """Returns what it printed."""
        try:
            self.api.start(container)
        except docker.errors.APIError as error:
            raise NotStarted(error.explanation) from None
        status = self.api.wait(container, timeout=_PATIENCE)["StatusCode"]
        said = self.api.logs(container, stdout=not status, stderr=bool(status), tail=1)
        line = said.decode(errors="replace").strip()
        if status:
            raise Failed(line[-500:] or f"it ended with status {status}")
        return line

    def ask(self, image: str, *argv: str) -> str:
        with self.created(settings.errand(image, argv)) as container:
            return self.run(container)

    def commit(self, container: str, labels: Mapping[str, str], **config: Any) -> str:
        # An image keeps its container's labels, and would hand them on to a plain `docker run`.
        config["Labels"] = {**labels, **dict.fromkeys(self._labels, "")}
        return str(self.api.commit(container, conf=config)["Id"])
