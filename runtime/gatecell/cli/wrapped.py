"""`gatecell wrapped`: starts each server in a cell, and sets what it lists beside the pin file."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated

import typer

from gatecell.cli.options import CONFIG, Config, Json
from gatecell.cli.terminal import paint, print_json, say, table
from gatecell.display import escape
from gatecell.errors import GatecellError

if TYPE_CHECKING:
    from gatecell.calls.wrapped_review import Entry
    from gatecell.config import root
    from gatecell.config.document import Document

app = typer.Typer(no_args_is_help=True)
Names = Annotated[
    list[str] | None,
    typer.Argument(metavar="[NAME]...", help="A tool of the config, a server, or SERVER/TOOL."),
]
_COLOURS = {"+": "green", "-": "red"}
_SUMMARY = 60


@app.command("list")
def list_tools(names: Names = None, config: Config = CONFIG, as_json: Json = False) -> None:
    """List the tools that the servers have. Exits 1 if one that is picked is not accepted."""
    *_, entries = _survey(config, names or ())
    rows = [
        {
            "tool": str(entry.pick),
            "picked_as": list(entry.tools),
            "state": entry.state,
            "findings": sorted(entry.findings),
            "description": (entry.listed and entry.listed.description) or "",
        }
        for entry in entries
    ]
    if as_json:
        print_json(rows)
    else:
        cells = (
            (e.pick, ", ".join(e.tools), e.state, ", ".join(e.findings), _summary(e))
            for e in entries
        )
        table(("tool", "picked as", "state", "findings", "description"), cells, empty="No tools.")
    if any(map(_waits, entries)):
        raise typer.Exit(1)


@app.command()
def show(names: Names = None, config: Config = CONFIG) -> None:
    """Show definitions, and how they differ from their pins. By default, those not accepted."""
    *_, entries = _survey(config, names or ())
    for entry in (shown := entries if names else list(filter(_waits, entries))):
        _show(entry)
    if not shown:
        say("There is nothing to review.")


@app.command()
def accept(
    names: Names = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    despite_findings: Annotated[
        bool, typer.Option("--despite-findings", help="Also those that read like instructions.")
    ] = False,
    config: Config = CONFIG,
) -> None:
    """Show the definitions that are new or changed, and write them to the pin file."""
    from gatecell.calls import wrapped_review as review

    document, settings, entries = _survey(config, names or ())
    if names and entries and not any(entry.tools for entry in entries):
        raise GatecellError(f"No tool picks it. Add one with `wrapped: {entries[0].pick}` first.")
    waiting, accepted = list(filter(_waits, entries)), []
    for entry in waiting:
        _show(entry)
        if entry.listed is None:
            say(f"Not accepted: the server lists no usable tool {entry.pick.tool!r}.", "red")
        elif entry.findings and not despite_findings:
            again = f"gatecell wrapped accept {entry.tools[0]} --despite-findings"
            say(f"Not accepted. If those words are harmless, run `{again}`.", "red")
        else:
            accepted.append(entry)
    with document.locating():
        pins = review.with_accepted(settings, accepted)
    if accepted and not yes:
        typer.confirm(f"Accept {', '.join(e.tools[0] for e in accepted)}?", abort=True, err=True)
    if pins != settings.pins:
        review.save(pins)
        say(f"Wrote {pins.file}. A running server takes it on at its next reload.", "green")
    elif not waiting:
        say("There is nothing to accept.")
    if len(accepted) < len(waiting):
        raise typer.Exit(1)


def _survey(file: Config, names: Collection[str]) -> "tuple[Document, root.Config, list[Entry]]":
    import asyncio

    from gatecell.calls import wrapped_review, wrapped_servers
    from gatecell.config import root
    from gatecell.config.document import Document

    document = Document(file)
    config = document.parse(root.Config)
    if not config.wrapped:
        raise GatecellError(f"{file} has no server under `wrapped:`.")
    servers = {name: _server_of(config, name) for name in names}
    with document.locating():
        wanted = dict.fromkeys(servers.values() or config.wrapped)
        listings = asyncio.run(wrapped_servers.survey(config, wanted, say))
    entries = wrapped_review.entries(config, listings)
    for name, server in servers.items():
        if name != server and not any(name in _names(entry) for entry in entries):
            raise GatecellError(f"{server} does not list {name}; see `gatecell wrapped list`.")
    return document, config, [e for e in entries if not names or not _names(e).isdisjoint(names)]


def _server_of(config: "root.Config", name: str) -> str:
    from gatecell.config.base import suggest

    known = {tool: spec.wrapped.server for tool, spec in config.tools.items() if spec.wrapped}
    known |= {server: server for server in config.wrapped}
    if server := known.get(name.partition("/")[0]):
        return server
    raise GatecellError(f"There is no wrapped server or tool {name!r}; {suggest(name, known)}")


def _names(entry: "Entry") -> set[str]:
    return {entry.pick.server, str(entry.pick), *entry.tools}


def _waits(entry: "Entry") -> bool:
    from gatecell.calls.wrapped_review import State

    return entry.state not in (State.ACCEPTED, State.UNUSED)


def _summary(entry: "Entry") -> str:
    text = " ".join(((entry.listed and entry.listed.description) or "").split())
    return text if len(text) <= _SUMMARY else text[: _SUMMARY - 3] + "..."


def _show(entry: "Entry") -> None:
    picked = f", picked as {', '.join(entry.tools)}" if entry.tools else ""
    print(escape(f"{entry.pick}{picked}: {entry.state}"))
    for line in entry.lines():
        typer.echo(paint(escape(line), _COLOURS.get(line[0])))
    for reason, passage in entry.findings.items():
        typer.echo(paint(escape(f"! reads like instructions ({reason}): {passage}"), "yellow"))
    print(flush=True)
