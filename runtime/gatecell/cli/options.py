"""The options that commands share, as in `def tail(state: State = STATE)`."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gatecell import addresses
from gatecell.units import parse_duration

if TYPE_CHECKING:
    from gatecell.client.blocking import Client


CONFIG = Path("gatecell.yaml")
STATE = Path(".gatecell")
ADDRESS = addresses.DEFAULT_ADDRESS

Config = Annotated[
    Path,
    typer.Option("--config", envvar="GATECELL_CONFIG", metavar="FILE", help="The operator's file."),
]
StoreConfig = Annotated[
    Path | None,
    typer.Option(
        "--config",
        envvar="GATECELL_CONFIG",
        metavar="FILE",
        help=f"The operator's file, for its `store:`. By default {CONFIG}, if it is there.",
    ),
]
State = Annotated[
    Path,
    typer.Option(
        "--state",
        envvar="GATECELL_STATE",
        metavar="DIR",
        help="The folder of keys, runs and the audit log.",
    ),
]
Address = Annotated[
    str,
    typer.Option(
        "--address",
        envvar="GATECELL_ADDRESS",
        metavar="ADDR",
        help="The server, as HOST:PORT or unix:PATH.",
    ),
]
Listen = Annotated[
    str | None,
    typer.Option(
        "--listen",
        envvar="GATECELL_LISTEN",
        metavar="ADDR",
        help="HOST:PORT or unix:PATH, in place of the config's server.listen.",
    ),
]
CallId = Annotated[str, typer.Argument(metavar="CALL_ID")]
Caller = Annotated[str, typer.Argument(metavar="CALLER")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why. The model is told.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def parsed_by[T](parse: Callable[[str], T]) -> Callable[[str], T]:
    """For an option's `parser=`: shows the text of a ValueError, which typer would drop."""

    def parser(text: str) -> T:
        try:
            return parse(text)
        except ValueError as error:
            raise typer.BadParameter(str(error)) from None

    return parser


def duration(name: str, purpose: str) -> object:
    """An option such as `--timeout 5min`, read as seconds."""
    return typer.Option(name, parser=parsed_by(parse_duration), metavar="TIME", help=purpose)


def listen_address(listen: str | None) -> addresses.Address | None:
    return parsed_by(addresses.Address.parse)(listen) if listen else None


def connect(address: str) -> "Client":
    """The key comes only from GATECELL_API_KEY, since other users can read a command's words."""
    from gatecell.client.blocking import Client
    from gatecell.client.home import Home

    if address == ADDRESS and not os.environ.get("GATECELL_API_KEY") and (home := Home()).was_used:
        from gatecell.client.personal import PersonalClient

        print(f"Using your personal server, in {home.folder}.", file=sys.stderr)
        return PersonalClient(home)
    return Client(address)
