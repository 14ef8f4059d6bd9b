"""`gatecell images`."""

import time
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gatecell.cells import engine, images
from gatecell.cells.backend import Progress
from gatecell.cells.docker.preparation import Preparation
from gatecell.cli import terminal
from gatecell.cli.options import CONFIG, Config, Json
from gatecell.config.baked import Baked
from gatecell.config.base import within
from gatecell.errors import GatecellError
from gatecell.units import format_size

if TYPE_CHECKING:
    from gatecell.config import root
    from gatecell.config.document import Document

app = typer.Typer(no_args_is_help=True)


@app.command()
def build(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="All of ours, by default.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Build ready ones again.")] = False,
) -> None:
    """Build gatecell's images that are missing or stale."""
    with closing(engine.connect()) as api:
        images.build(api, names or (), _timed(), force=force)
    terminal.say("The images are ready.")


@app.command()
def prepare(image: Annotated[str, typer.Argument(metavar="IMAGE")]) -> None:
    """Add the guest to any image, as a server would when it starts."""
    with closing(engine.connect()) as api:
        ready = Preparation(api, {}).image(image, Baked(), _timed())
    terminal.say(f"{image} is ready for cells. The audit log will name it {ready.id}.")


@app.command()
def export(
    config: Config = CONFIG,
    output: Annotated[
        Path | None,
        typer.Option("--output", metavar="FILE", help="Write an archive, and push nothing."),
    ] = None,
) -> None:
    """Prepare the profiles' images for a cluster, and push them to its registry."""
    from gatecell.cells.docker import export
    from gatecell.cells.kubernetes import names

    document, parsed = _read(config)
    cluster, progress, ready = parsed.kubernetes, _timed(), {}
    if not cluster:
        raise GatecellError(f"{config} has no `kubernetes:`, so its cells need no export.")
    if not (output or cluster.registry):
        raise GatecellError("Set kubernetes.registry to push the images, or give --output FILE.")
    with closing(engine.connect()) as api:
        preparation = Preparation(api, {})
        for name, profile in parsed.profiles.items():
            with document.locating(), within("profiles", name):
                image = preparation.image(profile.image, profile.packages, progress)
            ready[names.image(cluster, profile)] = image.with_guest
        if output:
            export.save(api, ready, output)
        else:
            export.push(api, ready, progress)
    typer.echo("\n".join(ready))


@app.command()
def seccomp(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="seccomp/gatecell in the kubelet's folder.")
    ],
    config: Annotated[
        Path | None,
        typer.Option("--config", metavar="FILE", help="Also write its profiles' own."),
    ] = None,
) -> None:
    """Write the seccomp profile that pods name, on a node of a cluster."""
    from gatecell.cells.kubernetes.seccomp import install, rules_for
    from gatecell.cells.seccomp import ours

    wanted = [ours()]
    if config:
        document, parsed = _read(config)
        for name, profile in parsed.profiles.items():
            with document.locating(), within("profiles", name):
                wanted.append(rules_for(profile))
    typer.echo("\n".join(map(str, install(wanted, folder))))


@app.command("list")
def list_images(as_json: Json = False) -> None:
    """List gatecell's images, each as ready, stale or missing."""
    with closing(engine.connect()) as api:
        listed = images.listing(api)
    if as_json:
        terminal.print_json([asdict(image) for image in listed])
        return
    rows = (
        (
            image.name,
            image.state,
            image.id and image.id.removeprefix("sha256:")[:12],
            image.size and format_size(image.size),
        )
        for image in listed
    )
    terminal.table(("image", "state", "id", "size"), rows, empty="There are no image recipes.")


def _read(config: Path) -> tuple["Document", "root.Config"]:
    from gatecell.config import root
    from gatecell.config.document import Document

    document = Document(config)
    return document, document.parse(root.Config)


def _timed() -> Progress:
    started = time.monotonic()
    return lambda step: terminal.say(f"[{time.monotonic() - started:4.0f}s] {step}")
