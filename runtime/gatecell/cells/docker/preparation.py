"""From the image that a profile names to the one that its cells start from."""

import posixpath
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import docker

from gatecell.cells import engine, images
from gatecell.cells.backend import Image, Progress
from gatecell.cells.docker import baking, layer, settings
from gatecell.cells.docker.derived import Derived
from gatecell.cells.docker.errand import Errands
from gatecell.cells.images import builder
from gatecell.config.baked import Baked
from gatecell.config.base import Mistake


class Preparation:
    """`labels` go on its containers. Every method blocks."""

    def __init__(self, api: docker.APIClient, labels: Mapping[str, str]) -> None:
        self.errands = Errands(api, labels)
        self.derived = Derived(api)
        self._api = api

    def image(self, name: str, packages: Baked, progress: Progress) -> Image:
        """The name is looked up once, here. From then on only ids are used."""
        try:
            with engine.translated(f"prepare {name}"):
                images.ensure(self._api, name, progress)
                return self._image(name, packages, progress)
        except (images.ImageError, engine.EngineError) as error:
            raise Mistake(str(error), "image") from None

    def _image(self, name: str, packages: Baked, progress: Progress) -> Image:
        named = self._inspect(name)
        self._check_machine(name, named)
        identity = top = named["Id"]
        config = named.get("Config") or {}
        volumes = {posixpath.normpath(f"/{v.lstrip('/')}") for v in config.get("Volumes") or ()}
        if volumes - set(settings.SCRATCH) or (config.get("OnBuild") and packages != Baked()):
            top = self.derived.take("flattened", top, partial(self._flatten, name, named, progress))
        for installer, wanted in packages:
            if wanted:
                install = partial(baking.install, self.errands, top, installer, wanted)
                identity = top = self.derived.take(
                    "with-packages", (top, installer, wanted), partial(install, progress=progress)
                )

        def add_guest(labels: Mapping[str, str]) -> str:
            progress(f"Adding the guest to {name}")
            return layer.add(self.errands, top, identity, labels, progress)

        ready = self._inspect(self.derived.take("with-guest", (top, *layer.inputs()), add_guest))
        if lacking := ready["Config"]["Labels"][layer.LACKING]:
            progress(
                f"{name} has no Python 3.9 or later for cells ({lacking}). Python tools"
                " run there on gatecell's own, which has only the standard library"
            )
        return Image(
            id=identity,
            with_guest=ready["Id"],
            python=layer.OUR_PYTHON if lacking else layer.THEIR_PYTHON,
            variables=frozenset(entry.partition("=")[0] for entry in config.get("Env") or ()),
        )

    def _flatten(
        self, name: str, named: Mapping[str, Any], progress: Progress, labels: Mapping[str, str]
    ) -> str:
        """The same files and variables, and nothing else that the image declares.

        No later layer can take back a VOLUME, and a mount over one would hide its files.
        """
        with tempfile.TemporaryDirectory() as empty:
            title, steps = f"{name} without its volumes", [f"COPY --from={named['Id']} / /"]
            files = builder.derive(
                self._api, title, "scratch", labels, steps, Path(empty), progress
            )
        config = named["Config"]
        with self.errands.created(settings.errand(files, ["none"])) as container:
            theirs = config.get("Labels") or {}
            return self.errands.commit(container, {**theirs, **labels}, Env=config.get("Env"))

    def _check_machine(self, name: str, named: Mapping[str, Any]) -> None:
        version = self._api.version()
        theirs, ours = f"{named['Os']}/{named['Architecture']}", f"linux/{version['Arch']}"
        if theirs != ours:
            problem = f"{name} is for {theirs}, and cells are not emulated: get it for {ours}"
            raise Mistake(problem, "image")

    def _inspect(self, image: str) -> dict[str, Any]:
        return dict(self._api.inspect_image(image))  # type: ignore[no-untyped-call]
