"""The options by which `gatecell audit` picks records."""

from typing import Annotated

import typer

from gatecell.cli.options import parsed_by
from gatecell.store.audit import chain
from gatecell.units import parse_moment


def _moment(purpose: str) -> object:
    return typer.Option(parser=parsed_by(parse_moment), metavar="TIME", help=purpose)


Run = Annotated[str | None, typer.Option(metavar="ID", help="Only this run.")]
Caller = Annotated[str | None, typer.Option(metavar="NAME", help="Only this caller.")]
Tool = Annotated[str | None, typer.Option(metavar="NAME", help="Only this tool.")]
Outcome = Annotated[str | None, typer.Option(metavar="WORD", help="Such as allowed, blocked, ok.")]
Call = Annotated[str | None, typer.Option(metavar="ID", help="Only this call.")]
Subject = Annotated[str | None, typer.Option(metavar="NAME", help="Only this end user.")]
Kind = Annotated[chain.Kind | None, typer.Option(help="Only this kind of record.")]
Since = Annotated[float | None, _moment("From this date or time (UTC), or from 2h ago.")]
Until = Annotated[float | None, _moment("Before this time.")]
