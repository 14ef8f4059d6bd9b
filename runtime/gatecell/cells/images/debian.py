"""The Debian base of our images: the public one, or one made here when that is out of reach."""

import shutil
import tempfile
from pathlib import Path

import docker

from gatecell.cells.backend import Progress
from gatecell.cells.engine import translated
from gatecell.cells.images.recipes import NAMESPACE
from gatecell.cells.images.transfer import ImageError, inspect, pull, run

_LEFT_OUT = ("doc/*", "info/*", "locale/*", "man/*")


def obtain(api: docker.APIClient, public: str, progress: Progress) -> str:
    """Returns the name of an image on the engine that is `public` or stands in for it."""
    try:
        pull(api, public, progress)
    except ImageError as error:
        suite = public.rpartition(":")[2].removesuffix("-slim")
        local = f"{NAMESPACE}debian:{suite}"
        for name in (public, local):
            if inspect(api, name):
                progress(f"No registry in reach has {public}: using the engine's {name}")
                return name
        if not shutil.which("mmdebstrap"):
            raise ImageError(f"{error} Or install mmdebstrap, to have it made here.") from error
        progress(f"No registry in reach has {public}: making it with mmdebstrap (about a minute)")
        _bootstrap(api, suite, local)
        return local
    return public


def _bootstrap(api: docker.APIClient, suite: str, name: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "root.tar")
        run(
            f"make a Debian {suite} base with mmdebstrap",
            "mmdebstrap",
            "--variant=minbase",
            *(f"--dpkgopt=path-exclude=/usr/share/{pattern}" for pattern in _LEFT_OUT),
            "--dpkgopt=path-include=/usr/share/doc/*/copyright",
            # mmdebstrap copies these two from this machine.
            '--customize-hook=rm -f "$1/etc/hostname" "$1/etc/resolv.conf"',
            suite,
            str(archive),
        )
        repository, _, tag = name.partition(":")
        with translated(f"import {name}"):
            answer = api.import_image_from_file(str(archive), repository, tag)
    if not inspect(api, name):
        raise ImageError(f"The Docker engine could not import {name}: {answer}")
