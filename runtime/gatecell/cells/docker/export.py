"""Takes prepared images off the engine, for nodes that have none."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import docker
import docker.errors

from gatecell.cells.backend import Progress
from gatecell.cells.engine import translated
from gatecell.cells.images.transfer import ImageError, checked
from gatecell.units import MIB

Named = Mapping[str, str]
"""The id of an image, by the name that it is to have."""


def push(api: docker.APIClient, images: Named, progress: Progress) -> None:
    with translated("push an image"), _tagged(api, images):
        for name in images:
            progress(f"Pushing {name}")
            try:
                list(checked(api.push(name, stream=True, decode=True)))
            except ImageError as error:
                fix = "Check kubernetes.registry, and run `docker login`."
                raise ImageError(f"{name} could not be pushed: {error}. {fix}") from None


def save(api: docker.APIClient, images: Named, file: Path) -> None:
    """One archive, in which shared layers are stored once."""
    draft = file.with_name(f"{file.name}.part")
    try:
        with draft.open("wb") as archive, translated("save images"), _tagged(api, images):
            url = f"{api.base_url}/v{api.api_version}/images/get"
            with api.get(url, params={"names": list(images)}, stream=True) as response:
                if not response.ok:
                    raise ImageError(f"The engine could not save the images: {response.text}")
                archive.writelines(response.iter_content(MIB))
        draft.replace(file)
    except OSError as error:
        raise ImageError(f"{file} cannot be written: {error.strerror}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _tagged(api: docker.APIClient, images: Named) -> Iterator[None]:
    """A tag that stayed would keep the image from ever being cleared away."""
    try:
        for name, image in images.items():
            repository, _, tag = name.rpartition(":")
            api.tag(image, repository, tag)
        yield
    finally:
        for name in images:
            with suppress(docker.errors.APIError):
                api.remove_image(name, noprune=True)
