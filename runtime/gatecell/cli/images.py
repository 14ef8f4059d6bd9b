"""`gatecell images`."""

import time
from contextlib import closing
from dataclasses import asdict
from typing import Annotated

import typer

from gatecell.cells import engine, images
from gatecell.cells.docker.preparation import Preparation
from gatecell.cli import terminal
from gatecell.cli.options import Json
from gatecell.config.baked import Baked
from gatecell.units import format_size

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


def _timed() -> images.Progress:
    started = time.monotonic()
    return lambda step: terminal.say(f"[{time.monotonic() - started:4.0f}s] {step}")
