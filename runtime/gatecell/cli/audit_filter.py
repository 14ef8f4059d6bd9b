"""The options by which `gatecell audit` picks records."""

import time
from datetime import UTC, datetime
from typing import Annotated

import typer

from gatecell.cli.options import parsed_by
from gatecell.store.audit import chain
from gatecell.units import parse_duration


def _parse_moment(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        try:
            return time.time() - parse_duration(text)
        except ValueError:
            forms = "2h (that long ago), 2027-01-31 or 2027-01-31T09:30Z"
            raise ValueError(f"{text!r} is not a time: write it like {forms}") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _moment(purpose: str) -> object:
    return typer.Option(parser=parsed_by(_parse_moment), metavar="TIME", help=purpose)


Run = Annotated[str | None, typer.Option(metavar="ID", help="Only this run.")]
Caller = Annotated[str | None, typer.Option(metavar="NAME", help="Only this caller.")]
Tool = Annotated[str | None, typer.Option(metavar="NAME", help="Only this tool.")]
Outcome = Annotated[str | None, typer.Option(metavar="WORD", help="Such as allowed, blocked, ok.")]
Call = Annotated[str | None, typer.Option(metavar="ID", help="Only this call.")]
Subject = Annotated[str | None, typer.Option(metavar="NAME", help="Only this end user.")]
Kind = Annotated[chain.Kind | None, typer.Option(help="Only this kind of record.")]
Since = Annotated[float | None, _moment("From this date or time (UTC), or from 2h ago.")]
Until = Annotated[float | None, _moment("Before this time.")]
