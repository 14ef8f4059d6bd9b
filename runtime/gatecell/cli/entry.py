"""Loads the command that was asked for, and turns its failure into a message and an exit code."""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from gatecell.cli.commands import COMMANDS
from gatecell.display import escape
from gatecell.errors import GatecellError, RetryLater

_FAILED, _TRY_AGAIN, _INTERRUPTED = 1, 75, 130
_SERVERS = ("serve", "mcp")
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main() -> None:
    wanted = sys.argv[1] if sys.argv[1:] else ""
    # Looking for cycles, as modules load and on the way out, would be a fifth of a command's time.
    atexit.register(gc.freeze)
    if wanted not in _SERVERS:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        try:
            _build(wanted)(prog_name="gatecell")
        finally:
            sys.stdout.flush()
    except GatecellError as error:
        print(f"Error: {escape(str(error), lines=True)}", file=sys.stderr)
        sys.exit(_TRY_AGAIN if isinstance(error, RetryLater) else _FAILED)
    except BrokenPipeError:
        # The interpreter flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_FAILED)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)


def _build(wanted: str) -> typer.Typer:
    # Help drawn by rich takes longer to import than all the rest takes to run.
    root = typer.Typer(
        callback=_gatecell,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    if wanted not in COMMANDS:
        for name, summary in COMMANDS.items():
            root.command(name, help=summary)(_command_comes_first)
        return root
    app: typer.Typer = import_module(f"gatecell.cli.{wanted}").app
    if len(app.registered_commands) == 1 and not app.registered_callback:
        root.add_typer(app)
    else:
        root.add_typer(app, name=wanted, help=COMMANDS[wanted])
    return root


def _command_comes_first(context: typer.Context) -> None:
    context.fail("Write the command first, right after `gatecell`.")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"gatecell {version('gatecell')}")
        raise typer.Exit


def _gatecell(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Lets AI agents use tools safely: a gate decides each call, a fresh container runs it."""
