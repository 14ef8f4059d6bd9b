"""`gatecell calls`: a caller's own calls, by id."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from gatecell.cli import results, terminal
from gatecell.cli.options import ADDRESS, Address, CallId, Json, connect, duration
from gatecell.errors import TimedOut
from gatecell.outcomes import Outcome

if TYPE_CHECKING:
    from gatecell import Result

app = typer.Typer(no_args_is_help=True)


@app.command()
def get(call_id: CallId, address: Address = ADDRESS, as_json: Json = False) -> None:
    """Show a call's result. Exits as `call` does, or with 13 while the call runs."""
    with connect(address) as client:
        _show(call_id, client.get_call(call_id), as_json)


@app.command()
def wait(
    call_id: CallId,
    timeout: Annotated[float | None, duration("--timeout", "When to stop waiting.")] = None,
    address: Address = ADDRESS,
    as_json: Json = False,
) -> None:
    """Wait for a call to end, then act as `get`. Ctrl-C leaves the call alone."""
    with connect(address) as client:
        # Waiting outlasts a server that is down, and would hide a wrong address for ever.
        client.get_call(call_id)
        with suppress(TimedOut):
            _show(call_id, client.wait(call_id, timeout), as_json)
        _show(call_id, client.get_call(call_id), as_json)


@app.command()
def cancel(call_id: CallId, address: Address = ADDRESS) -> None:
    """End a call that waits or runs. Fails if it had already ended in another way."""
    with connect(address) as client:
        result = client.cancel(call_id)
    results.say_outcome(result)
    if result.outcome is not Outcome.CANCELLED:
        terminal.say("The call had already ended, so it was not cancelled.")
        raise typer.Exit(1)


def _show(call_id: str, result: "Result | None", as_json: bool) -> NoReturn:
    if result:
        raise typer.Exit(results.Report(as_json).finish(result))
    if as_json:
        terminal.print_json({"outcome": None, "call_id": call_id})
    else:
        terminal.say(f"Call {call_id} is still queued or running.")
    raise typer.Exit(results.STILL_RUNNING)
