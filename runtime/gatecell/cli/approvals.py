"""`gatecell approvals`."""

import os
import sys
from typing import Annotated

import typer

from gatecell.cli import approvals_review, approvals_view, arguments, terminal
from gatecell.cli.options import ADDRESS, Address, CallId, Json, Reason, connect
from gatecell.errors import Conflict, GatecellError

app = typer.Typer()


@app.callback(invoke_without_command=True)
def approvals(context: typer.Context, address: Address = ADDRESS) -> None:
    if context.invoked_subcommand is None:
        review(address)
    else:
        # Otherwise an address written before the subcommand would be dropped for the default.
        os.environ["GATECELL_ADDRESS"] = address


@app.command()
def review(address: Address = ADDRESS) -> None:
    """Decide calls one by one as they arrive. This is what plain `gatecell approvals` does."""
    with connect(address) as client:
        approvals_review.follow(client)


@app.command("list")
def list_approvals(address: Address = ADDRESS, as_json: Json = False) -> None:
    """List the calls that wait, oldest first."""
    with connect(address) as client:
        waiting = client.list_approvals()
    if as_json:
        terminal.print_json(waiting)
        return
    terminal.table(
        ("call", "left", "caller", "tool", "arguments"),
        ((a.call_id, approvals_view.time_left(a), a.caller, a.tool, a.preview) for a in waiting),
        empty="No call is waiting.",
    )


@app.command()
def show(call_id: CallId, address: Address = ADDRESS, as_json: Json = False) -> None:
    """Show all of a waiting call."""
    with connect(address) as client:
        approval = client.get_approval(call_id)
    if as_json:
        terminal.print_json(approval)
        return
    print(*approvals_view.describe(approval, terminal.size().columns), sep="\n")
    print(f"\nTo approve exactly this:\ngatecell approvals approve {approval.call_id}", end=" ")
    print(f"--binding {approval.binding}")


@app.command()
def approve(
    call_id: CallId,
    changed: Annotated[
        str | None,
        typer.Option("--arguments", metavar="JSON", help="Run with these: JSON, @FILE or @-."),
    ] = None,
    binding: Annotated[
        str | None,
        typer.Option(metavar="DIGEST", help="From `show`. Fails if the call has changed since."),
    ] = None,
    address: Address = ADDRESS,
) -> None:
    """Let a call run once. At a terminal, without --binding, shows the call and asks first."""
    asks = binding is None and sys.stdin.isatty() and sys.stdout.isatty()
    changed = None if changed is None else arguments.from_json(changed)
    with connect(address) as client:
        approval = client.get_approval(call_id)
        if binding is not None and binding != approval.binding:
            raise Conflict("The call is not as it was shown to you. Look at it again.")
        if asks and not approvals_review.confirm(approval, changed):
            raise GatecellError("The call was not approved, and still waits.")
        client.approve(approval, arguments=changed)
    how = approval.preview if changed is None else "with your arguments"
    terminal.say(f"Approved {call_id}: {approval.tool} {how}")


@app.command()
def deny(call_id: CallId, reason: Reason = "", address: Address = ADDRESS) -> None:
    """End a waiting call."""
    with connect(address) as client:
        client.deny(call_id, reason)
    terminal.say(f"Denied {call_id}.")
