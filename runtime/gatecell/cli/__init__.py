"""The command line: one module for each command or group, loaded only when it is invoked.

`commands` is the table of them. Each module exports `app`, a `typer.Typer`; if that holds a single
command, its function has the command's name. What they share is in `options`, `state` and
`terminal`. A command fails by raising `GatecellError`, and imports what is slow inside its body.
"""

from gatecell.cli.entry import main

__all__ = ["main"]
