"""Builds one image on the engine."""

import contextlib
import re
import tarfile
import tempfile
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import docker
import docker.errors

from gatecell.cells.backend import Progress
from gatecell.cells.engine import translated
from gatecell.cells.images import wheels
from gatecell.cells.images.recipes import DIGEST_LABEL, PARENT_LABEL, Recipe
from gatecell.cells.images.transfer import ImageError, checked

_LONGEST_SILENCE = 900


def build(api: docker.APIClient, recipe: Recipe, base: str, progress: Progress) -> None:
    """The name moves to the new image only once that is whole."""
    with translated(f"build {recipe.name}"), tempfile.TemporaryFile() as context:
        _pack(recipe, api.info()["Architecture"], context, progress)
        labels = {DIGEST_LABEL: recipe.digest}
        if recipe.parent:
            labels[PARENT_LABEL] = api.inspect_image(base)["Id"]  # type: ignore[no-untyped-call]
        options = {"tag": recipe.name, "buildargs": {"BASE": base}, "labels": labels}
        _run(api, recipe.name, context, progress, options)
    progress(f"Built {recipe.name}")


def derive(
    api: docker.APIClient,
    title: str,
    base: str,
    labels: Mapping[str, str],
    steps: Sequence[str],
    folder: Path,
    progress: Progress,
) -> str:
    """The id of a nameless image: `base` after the Dockerfile's `steps`, which see `folder`."""
    labelling = (f"LABEL {name}={value}" for name, value in labels.items())
    (folder / "Dockerfile").write_text("\n".join([f"FROM {base}", *labelling, *steps]))
    with translated(f"build {title}"), tempfile.TemporaryFile() as context:
        with tarfile.open(fileobj=context, mode="w") as archive:
            archive.add(folder, ".")
        return _run(api, title, context, progress, {})


def _run(
    api: docker.APIClient,
    title: str,
    context: IO[bytes],
    progress: Progress,
    options: dict[str, Any],
) -> str:
    context.seek(0)
    has_bridge = any(network["Name"] == "bridge" for network in api.networks())
    reports = api.build(
        fileobj=context,
        custom_context=True,
        network_mode=None if has_bridge else "host",
        # A cached step would keep the packages of the day it first ran.
        nocache=True,
        forcerm=True,
        rm=True,
        decode=True,
        timeout=_LONGEST_SILENCE,
        **options,
    )
    *stages, image = dict.fromkeys(_follow(title, reports, progress))
    for stage in stages:
        with contextlib.suppress(docker.errors.APIError):
            api.remove_image(stage)
    return image


def _pack(recipe: Recipe, architecture: str, context: IO[bytes], progress: Progress) -> None:
    with tarfile.open(fileobj=context, mode="w") as archive:
        for path in recipe.files:
            archive.add(path.resolve(), path.relative_to(recipe.folder))
        requirements = recipe.folder / "requirements.txt"
        if requirements.exists():
            progress(f"Building {recipe.name}: downloading Python packages")
            with tempfile.TemporaryDirectory() as folder:
                wheels.fetch(requirements, architecture, Path(folder, "wheels"))
                for wheel in Path(folder).glob("wheels/*"):
                    archive.add(wheel, wheel.relative_to(folder))


def _follow(title: str, reports: Iterable[dict[str, Any]], progress: Progress) -> list[str]:
    """Waits for the build to end, and returns the image of each of its stages."""
    stages = []
    output: deque[str] = deque(maxlen=500)
    try:
        for report in checked(reports):
            text = report.get("stream", "")
            output.append(text)
            if text.startswith("Step "):
                progress(f"Building {title}: {text.partition(' : ')[0].lower()}")
            if stage := report.get("aux", {}).get("ID"):
                stages.append(stage)
    except ImageError as error:
        # The engine colours what a step writes to its standard error.
        said = re.sub(r"\x1b\[\d*m", "", "".join(output)).splitlines()
        lines = [
            f"Could not build {title}: {error}",
            *[line for line in said if line.strip()][-20:],
        ]
        raise ImageError("\n".join(lines)) from error
    return stages
