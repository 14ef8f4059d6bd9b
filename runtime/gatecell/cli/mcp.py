"""`gatecell mcp`."""

import gc
import os
import signal
from collections.abc import Coroutine
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gatecell.cli.options import duration, listen_address
from gatecell.errors import GatecellError

if TYPE_CHECKING:
    from gatecell.client.home import Home

app = typer.Typer()


def _option(metavar: str, purpose: str, envvar: str | None = None) -> object:
    return typer.Option(metavar=metavar, help=purpose, envvar=envvar, show_default=False)


@app.command()
def mcp(
    project: Annotated[
        Path | None, _option("DIR", "Resume this folder's run, and copy its edits in.")
    ] = None,
    run: Annotated[str | None, _option("ID", "Use this run in place of a new one.")] = None,
    config: Annotated[Path | None, _option("FILE", "The personal server's config.")] = None,
    caller: Annotated[str | None, _option("NAME", "Which of that config's callers.")] = None,
    state: Annotated[
        Path | None, _option("DIR", "In place of ~/.local/state/gatecell.", "GATECELL_STATE")
    ] = None,
    address: Annotated[
        str | None, _option("ADDR", "Use this server, and start none.", "GATECELL_ADDRESS")
    ] = None,
    wait: Annotated[
        float | None, duration("--wait", "How long a request waits for a person. [default: 45s]")
    ] = None,
    listen: Annotated[
        str | None, _option("HOST:PORT", "Serve streamable HTTP, to holders of caller keys.")
    ] = None,
    tls_cert: Annotated[Path | None, _option("FILE", "For --listen.")] = None,
    tls_key: Annotated[Path | None, _option("FILE", "For --listen.")] = None,
    tls_ends_upstream: Annotated[
        bool, typer.Option("--tls-ends-upstream", help="A proxy in front of --listen ends TLS.")
    ] = False,
) -> None:
    """Offer a caller's tools to an MCP client, on standard input and output.

    With no address and no GATECELL_API_KEY, it uses your personal server, and starts it if need be.
    """
    _require_sdk()
    from gatecell.client.home import Home

    # Most clients give up on a request after a minute.
    home, hold = Home(state), 45.0 if wait is None else wait
    if bound := listen_address(listen):
        from gatecell.integrations.mcp import http

        _refuse("with --listen", project=project, run=run, config=config, caller=caller)
        listener = http.Listener(bound, tls_cert, tls_key, tls_ends_upstream)
        home.make()
        _run(http.serve(listener, address, home, hold))
        return
    _refuse(
        "without --listen", tls_cert=tls_cert, tls_key=tls_key, tls_ends_upstream=tls_ends_upstream
    )
    door = _on_stdio(home, hold, project, run, config, caller, address)
    # A gentle end would wait for the thread that reads the input. The server ends the calls.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _run(door)


def _run(door: Coroutine[Any, Any, None]) -> None:
    import uvloop

    gc.freeze()  # Or each full collection holds up a call while it walks all of the SDK.
    uvloop.run(door)


def _on_stdio(
    home: "Home",
    hold: float,
    folder: Path | None,
    run: str | None,
    config: Path | None,
    caller: str | None,
    address: str | None,
) -> Coroutine[Any, Any, None]:
    from gatecell.client.aio import AsyncClient
    from gatecell.client.home import own_config
    from gatecell.integrations.mcp import reach, stdio
    from gatecell.integrations.mcp.project import Project
    from gatecell.integrations.mcp.tickets import Tickets

    home.make()
    project = Project(folder, home, run) if folder else None
    if address or os.environ.get("GATECELL_API_KEY"):
        _refuse("with an address or GATECELL_API_KEY", config=config, caller=caller)
        client = AsyncClient(address)
        return stdio.serve(reach.Named(client), Tickets(home, client.api_key), hold, run, project)
    if project:
        project.require_outside(config or own_config(), "A model could write its own policy.")
    personal = reach.Personal(home, config and Path(os.path.abspath(config)), caller, stdio.say)
    return stdio.serve(personal, Tickets(home, caller or ""), hold, run, project)


def _refuse(when: str, **options: object) -> None:
    for name, value in options.items():
        if value:
            raise GatecellError(f"--{name.replace('_', '-')} has no meaning {when}.")


def _require_sdk() -> None:
    found = version("mcp")
    if found.startswith("1."):
        raise GatecellError(
            f"`gatecell mcp` needs version 2 of the package mcp, and this is {found}. Run"
            " `pip install 'gatecell[mcp]'`; if a framework holds mcp at 1.x, install that in an"
            " environment of its own. Clients of either version can connect."
        )
