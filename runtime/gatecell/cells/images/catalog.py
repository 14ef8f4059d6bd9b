"""Decides which images need building or pulling, and reports on ours."""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import docker

from gatecell import assets
from gatecell.cells.backend import Progress
from gatecell.cells.images import builder, debian, recipes
from gatecell.cells.images.recipes import Recipe
from gatecell.cells.images.transfer import ImageError, inspect, pull


@dataclass(frozen=True)
class Listed:
    """One of our images. It is `stale` if it was built from another version of its recipe."""

    name: str
    state: Literal["ready", "stale", "missing"]
    id: str | None = None
    size: int | None = None


def listing(api: docker.APIClient) -> list[Listed]:
    return [_look_up(api, recipe) for recipe in recipes.every()]


def ensure(api: docker.APIClient, name: str, progress: Progress) -> None:
    """Builds one of our images if it is missing or stale, and pulls any other if it is missing."""
    if recipe := recipes.find(name):
        if _look_up(api, recipe).state != "ready":
            with _turn(progress):
                _build(api, recipe, progress, again=set())
    elif not inspect(api, name):
        # Whatever a registry offers under our prefix was put there by someone else.
        if name.startswith(recipes.NAMESPACE):
            raise _not_ours(name)
        pull(api, name, progress)


def build(
    api: docker.APIClient, names: Sequence[str], progress: Progress, *, force: bool = False
) -> None:
    """Builds `names`, or else all our images. Those that are ready are left, unless `force`."""
    chosen = [_recipe(name) for name in names] or recipes.every()
    again = set(chosen) if force else set()
    with _turn(progress):
        for recipe in chosen:
            _build(api, recipe, progress, again)


def _recipe(name: str) -> Recipe:
    if recipe := recipes.find(name) or recipes.find(recipes.NAMESPACE + name):
        return recipe
    raise _not_ours(name)


def _not_ours(name: str) -> ImageError:
    ours = ", ".join(recipe.name for recipe in recipes.every())
    return ImageError(f"gatecell has no image {name!r}. It builds these: {ours}.")


def _look_up(api: docker.APIClient, recipe: Recipe) -> Listed:
    image = inspect(api, recipe.name)
    if image is None:
        return Listed(recipe.name, "missing")
    labels = image["Config"].get("Labels") or {}
    current = labels.get(recipes.DIGEST_LABEL) == recipe.digest
    if current and recipe.parent and (parent := inspect(api, recipe.parent.name)):
        # A parent that was built again has security updates which this image lacks.
        layers = parent["RootFS"]["Layers"]
        on_top = image["RootFS"]["Layers"][: len(layers)] == layers
        current = on_top or labels.get(recipes.PARENT_LABEL) == parent["Id"]
    return Listed(recipe.name, "ready" if current else "stale", image["Id"], image["Size"])


def _build(api: docker.APIClient, recipe: Recipe, progress: Progress, again: set[Recipe]) -> None:
    if recipe not in again and _look_up(api, recipe).state == "ready":
        return
    if recipe.parent:
        _build(api, recipe.parent, progress, again)
    base = recipe.base if recipe.parent else debian.obtain(api, recipe.base, progress)
    builder.build(api, recipe, base, progress)
    again.discard(recipe)


@contextmanager
def _turn(progress: Progress) -> Iterator[None]:
    """Spares processes of one installation from building side by side, which is safe but slow."""
    folder = os.open(assets.folder("images"), os.O_RDONLY)
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            progress("Waiting for another process that is building images")
            fcntl.flock(folder, fcntl.LOCK_EX)
        except OSError:
            pass  # Network file systems cannot lock a folder.
        yield
    finally:
        os.close(folder)
