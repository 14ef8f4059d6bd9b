"""`gatecell callers`."""

import typer

from gatecell.cli import terminal
from gatecell.cli.options import ADDRESS, Address, Caller, Reason, connect

app = typer.Typer(no_args_is_help=True)


@app.command()
def stop(caller: Caller, reason: Reason = "", address: Address = ADDRESS) -> None:
    """End all of a caller's calls now and refuse its new ones. Needs an admin key."""
    with connect(address) as client:
        ended = client.stop(caller, reason=reason)
    terminal.say(f"Stopped {caller}. Calls ended: {ended}.")


@app.command()
def resume(caller: Caller, address: Address = ADDRESS) -> None:
    """Undo `stop`. A run that was stopped by itself stays stopped. Needs an admin key."""
    with connect(address) as client:
        client.resume(caller)
    terminal.say(f"Resumed {caller}.")


@app.command("clear-taint")
def clear_taint(caller: Caller, address: Address = ADDRESS) -> None:
    """Remove the taint mark that a caller's calls with no run share."""
    with connect(address) as client:
        client.clear_taint(caller)
    terminal.say(f"Cleared the taint mark of {caller}.")
