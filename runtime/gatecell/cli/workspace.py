"""`gatecell workspace`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gatecell.cli import workspace_view as view
from gatecell.cli.options import ADDRESS, Address, Json, connect
from gatecell.cli.terminal import say
from gatecell.errors import GatecellError

if TYPE_CHECKING:
    from gatecell.client.workspace.handle import Workspace

app = typer.Typer()

Run = Annotated[str, typer.Argument(metavar="RUN")]
Owner = Annotated[
    str, typer.Option("--caller", metavar="NAME", help="Whose run it is, for an admin's key.")
]
At = Annotated[
    int | None,
    typer.Option("--snapshot", min=0, metavar="N", help="This one in place of the latest."),
]


def _flag(name: str, purpose: str) -> object:
    return typer.Option(name, help=purpose)


@contextmanager
def _workspace(address: str, run: str, caller: str = "") -> Iterator["Workspace"]:
    with connect(address) as client:
        yield client.workspace(run, caller=caller)


@app.command()
def put(
    run: Run,
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="A file or a folder.")],
    to: Annotated[str | None, typer.Argument(metavar="[PATH]", help="Where it goes.")] = None,
    ignored: Annotated[bool, _flag("--ignored", "Take what git ignores too.")] = False,
    secrets: Annotated[bool, _flag("--secrets", "Take .env and key files too.")] = False,
    trusted: Annotated[bool, _flag("--trusted", "Vouch for the files: no taint.")] = False,
    address: Address = ADDRESS,
    as_json: Json = False,
) -> None:
    """Upload a file, or what is in a folder."""
    with _workspace(address, run) as workspace, view.progress("Uploading") as progress:
        report = workspace.put(
            source, to, ignored=ignored, secrets=secrets, trusted=trusted, progress=progress
        )
    view.transfer("Uploaded", report, as_json)


@app.command()
def get(
    run: Run,
    path: Annotated[str, typer.Argument(metavar="[PATH]", help="A file or a folder.")] = ".",
    to: Annotated[str | None, typer.Argument(metavar="[TARGET]", help="Where it goes.")] = None,
    snapshot: At = None,
    overwrite: Annotated[bool, _flag("--overwrite", "Replace local edits.")] = False,
    caller: Owner = "",
    address: Address = ADDRESS,
    as_json: Json = False,
) -> None:
    """Download a file, or what is in a folder. Exits 1 if local edits were in the way."""
    with _workspace(address, run, caller) as workspace, view.progress("Downloading") as progress:
        report = workspace.get(path, to, snapshot=snapshot, overwrite=overwrite, progress=progress)
    view.transfer("Downloaded", report, as_json)
    if report.kept:
        raise GatecellError("Local edits were kept. --overwrite replaces them; `apply` merges.")


@app.command()
def log(run: Run, caller: Owner = "", address: Address = ADDRESS, as_json: Json = False) -> None:
    """List a run's snapshots, oldest first."""
    with _workspace(address, run, caller) as workspace:
        view.log(workspace.log(max_changes=None if as_json else 50), as_json)


@app.command()
def diff(
    run: Run,
    paths: Annotated[list[str] | None, typer.Argument(metavar="[PATH]...")] = None,
    base: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="This one in place of the uploads.")
    ] = None,
    snapshot: At = None,
    caller: Owner = "",
    address: Address = ADDRESS,
) -> None:
    """Print the run's changes as a patch that `git apply` takes."""
    with _workspace(address, run, caller) as workspace:
        view.patch(workspace.stream_diff(base, snapshot, paths=paths or ()))


@app.command()
def restore(
    run: Run,
    snapshot: Annotated[int, typer.Argument(min=0, metavar="SNAPSHOT")],
    caller: Owner = "",
    address: Address = ADDRESS,
) -> None:
    """Go back to the files of a snapshot. The later ones stay in the log."""
    with _workspace(address, run, caller) as workspace:
        print(f"Snapshot {workspace.restore(snapshot).number} has the files of {snapshot}.")


@app.command()
def fork(
    run: Run,
    new_run: Annotated[str, typer.Argument(metavar="NEW_RUN")],
    snapshot: At = None,
    address: Address = ADDRESS,
) -> None:
    """Start another run from a snapshot."""
    with _workspace(address, run) as workspace:
        print(f"Forked from snapshot {workspace.fork(new_run, snapshot=snapshot).source}.")


@app.command()
def apply(
    run: Run,
    folder: Annotated[Path, typer.Argument(metavar="[FOLDER]", help="What was uploaded.")] = Path(),
    path: Annotated[str, typer.Option("--path", help="Where it was uploaded to.")] = ".",
    snapshot: At = None,
    dry_run: Annotated[bool, _flag("--dry-run", "Only show the changes.")] = False,
    yes: Annotated[bool, _flag("--yes", "Do not ask on a terminal.")] = False,
    caller: Owner = "",
    address: Address = ADDRESS,
    as_json: Json = False,
) -> None:
    """Show a run's changes and merge them into the original folder. Exits 1 on conflicts."""
    with _workspace(address, run, caller) as workspace:
        shown = None
        if not (dry_run or yes or as_json) and sys.stdin.isatty():
            shown = workspace.apply(folder, path=path, snapshot=snapshot, dry_run=True)
            view.applied(shown, False)
            if not shown.steps:
                return
            typer.confirm("Apply these changes?", abort=True, err=True)
            snapshot = shown.snapshot  # The run may go on while the user reads.
        with view.progress("Applying") as progress:
            report = workspace.apply(
                folder, path=path, snapshot=snapshot, dry_run=dry_run, progress=progress
            )
    if shown:
        report.steps, report.skipped = report.conflicts, []
    if report.steps or not shown:
        view.applied(report, as_json)
    if dry_run:
        say("This was a dry run: nothing was changed.")
    if report.conflicts:
        raise GatecellError("The files in conflict stay as they were.")
