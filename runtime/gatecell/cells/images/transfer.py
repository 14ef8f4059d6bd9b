"""Asks the engine about images, pulls them, and follows its progress reports."""

import subprocess
from collections.abc import Iterable, Iterator
from typing import Any

import docker
import docker.errors

from gatecell.cells.backend import Progress
from gatecell.cells.engine import EngineError, translated
from gatecell.errors import GatecellError


class ImageError(GatecellError):
    """An image could not be pulled or built."""


def inspect(api: docker.APIClient, name: str) -> dict[str, Any] | None:
    """What the engine knows of an image, or None if it has no such image."""
    with translated(f"look up the image {name!r}"):
        try:
            return dict(api.inspect_image(name))  # type: ignore[no-untyped-call]
        except docker.errors.NotFound:
            return None


def checked(reports: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Long work answers 200 at once, and tells of a failure among its reports."""
    for report in reports:
        if failure := report.get("errorDetail", {}).get("message") or report.get("error"):
            raise ImageError(failure)
        yield report


def pull(api: docker.APIClient, name: str, progress: Progress) -> None:
    progress(f"Pulling {name}")
    try:
        with translated(f"pull {name}"):
            for report in checked(api.pull(name, stream=True, decode=True)):
                if report.get("status") == "Pull complete":
                    progress(f"Pulling {name}: layer {report.get('id')} is complete")
    except (EngineError, ImageError) as error:
        reason = getattr(error.__cause__, "explanation", error)
        raise ImageError(
            f"The image {name} is not on the engine and could not be pulled: {reason}. Check its"
            " name, run `docker login` if it is private, or bring it in with `docker load`."
        ) from error


def run(doing: str, *command: str) -> None:
    """Runs a program on this machine. `doing` completes "Could not ..."."""
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    if done.returncode:
        raise ImageError("\n".join([f"Could not {doing}:", *done.stderr.splitlines()[-12:]]))
