"""Removes containers by label, and sees to it even if the server is killed.

A started cell exits when its stream closes. One that was created but not yet started would stay,
so a watchdog waits for the server to die and then runs this module.
"""

import subprocess
import sys
import time
from collections.abc import Container
from contextlib import suppress

import docker
import docker.errors

from gatecell.cells import engine

OWNER = "gatecell.owner"
BOOT = "gatecell.boot"


def remove(api: docker.APIClient, container: str) -> None:
    """Returns once the container is gone."""
    with engine.translated("remove a cell"), suppress(docker.errors.NotFound):
        try:
            api.remove_container(container, force=True, v=True)
        except docker.errors.APIError as error:
            if error.status_code != 409:  # The engine is removing it already.
                raise
            api.wait(container, condition="removed", timeout=10)


def find(api: docker.APIClient, label: str, value: str, keep: Container[str] = ()) -> list[str]:
    """The containers with this label, but for those whose name is in `keep`."""
    with engine.translated("list containers"):
        found = api.containers(all=True, filters={"label": f"{label}={value}"})
    return [
        each["Id"] for each in found if not any(name[1:] in keep for name in each["Names"] or ())
    ]


class Watchdog:
    """A shell that waits on a pipe. It costs far less memory than a waiting interpreter."""

    def __init__(self, boot: str) -> None:
        sweep = [sys.executable, "-P", "-m", __name__, boot]
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", 'read dismissed || exec "$@"', "gatecell-watchdog", *sweep],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # A signal to the server's whole group must not reach it.
        )

    def dismiss(self) -> None:
        self._process.communicate(b"\n")


def _sweep(boot: str) -> None:
    api = engine.connect()
    # The engine may still be at work on the server's last requests.
    for pause in (0, 1, 4):
        time.sleep(pause)
        for container in find(api, BOOT, boot):
            with suppress(engine.EngineError):
                remove(api, container)


if __name__ == "__main__":
    _sweep(sys.argv[1])
