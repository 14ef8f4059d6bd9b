"""`gatecell store`: backs up, restores and moves all that a deployment keeps."""

import asyncio
import sys
from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gatecell.cli.options import STATE, State, StoreConfig
from gatecell.cli.terminal import say
from gatecell.units import format_size

if TYPE_CHECKING:
    from gatecell.calls.moving.image import Moved

app = typer.Typer(no_args_is_help=True)


@app.command()
def backup(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    state: State = STATE,
    config: StoreConfig = None,
) -> None:
    """Copy the store, its signing keys and all workspaces. Servers may keep running."""
    from gatecell.calls.moving import backups
    from gatecell.cli.state import settings_in

    _fail_for(_run("Backed up", backups.back_up(state, settings_in(config), folder)))


@app.command()
def restore(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="What `backup` made.")
    ] = None,
    in_place: Annotated[
        bool, typer.Option("--in-place", help="The store was put back by other means.")
    ] = False,
    state: State = STATE,
    config: StoreConfig = None,
) -> None:
    """Fill an empty store from a backup. Its open calls end, and its callers are stopped."""
    from gatecell.calls.moving import backups
    from gatecell.cli.state import settings_in

    if bool(folder) == in_place:
        raise typer.BadParameter("give either a backup's folder or --in-place")
    settings = settings_in(config)
    if folder:
        moved = _run("Restored", backups.restore(folder, state, settings))
    else:
        moved = _run("Checked", backups.restore_in_place(state, settings))
    if moved.interrupted:
        say("These calls were open, and may have run since. They will end as interrupted:")
    for call in moved.interrupted:
        say(f"  {call}")
    if moved.stopped:
        say("Calls, revocations and erasures since the backup are lost, so callers are stopped.")
        say("Make those good, start a server, and then run:")
    for caller in moved.stopped:
        say(f"  gatecell callers resume {caller}")
    _fail_for(moved)


@app.command()
def migrate(state: State = STATE, config: StoreConfig = None) -> None:
    """Move a stopped SQLite deployment to the PostgreSQL and bucket that the config names."""
    from gatecell.calls.moving import migration
    from gatecell.cli.state import settings_in

    moved = _run("Moved", migration.migrate(state, settings_in(config)))
    say(f"The data in {state} is as it was, and is marked so that no server uses it by mistake.")
    _fail_for(moved)


def _run(verb: str, move: "Coroutine[Any, Any, Moved]") -> "Moved":
    import structlog

    structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))
    moved = asyncio.run(move)
    rows, content = moved.rows, moved.content
    print(
        f"{verb}: keys {rows['keys']:,}, runs {rows['runs']:,}, calls {rows['calls']:,},"
        f" approvals {rows['approvals']:,}, audit records {rows['audit']:,},"
        f" snapshots {rows['snapshots']:,}, files {content.files:,} ({format_size(content.size)})."
    )
    if not moved.faults:
        print("The rows, the files' hashes and the audit chain were checked.")
    return moved


def _fail_for(moved: "Moved") -> None:
    if moved.faults:
        say("That is done, but these faults were found:", "red")
        for fault in moved.faults:
            say(f"  {fault}")
        raise typer.Exit(1)
