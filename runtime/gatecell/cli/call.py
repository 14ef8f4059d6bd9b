"""`gatecell call`."""

from collections.abc import Generator
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from gatecell.cli import arguments, results, terminal
from gatecell.cli.options import ADDRESS, Address, Json, connect, duration
from gatecell.errors import GatecellError, TimedOut
from gatecell.outcomes import Outcome

if TYPE_CHECKING:
    from gatecell import Client, Output, Result

app = typer.Typer()


@app.command()
def call(
    tool: Annotated[str, typer.Argument(metavar="TOOL")],
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME=VALUE]...",
            help="A literal value. NAME@FILE reads a file, and NAME@- standard input.",
        ),
    ] = None,
    whole: Annotated[
        str | None,
        typer.Option("--arguments", metavar="JSON", help="All arguments: JSON, @FILE or @-."),
    ] = None,
    run: Annotated[str | None, typer.Option(metavar="ID", help="The call's run.")] = None,
    idempotency_key: Annotated[
        str | None, typer.Option(metavar="KEY", help="A resend with it returns the same call.")
    ] = None,
    limit: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Lowers a limit, as in timeout=5s. Repeatable."),
    ] = None,
    wait: Annotated[float | None, duration("--wait", "How long to wait for approval.")] = None,
    address: Address = ADDRESS,
    as_json: Json = False,
) -> None:
    """Call a tool with the key in GATECELL_API_KEY. Ctrl-C cancels the call.

    The tool's output is passed on live, and the outcome follows on standard error.

    Exit codes: 0 ok, 3 failed, 4 blocked, 5 invalid, 6 needs_approval, 7 denied, 8 over_budget,
    9 limit_exceeded, 10 cancelled, 11 interrupted, 12 error.
    """
    if words and whole is not None:
        raise typer.BadParameter("give either NAME=VALUE words or --arguments, not both.")
    given = arguments.from_words(words or ()) if whole is None else arguments.from_json(whole)
    limits = {name: value for name, _, value in (word.partition("=") for word in limit or ())}
    report = results.Report(as_json)
    with connect(address) as client:
        events = client.stream_raw(
            tool, given, run_id=run, idempotency_key=idempotency_key, limits=limits
        )
        result = _follow(client, events, report, wait)
    raise typer.Exit(report.finish(result))


def _follow(
    client: "Client",
    events: Generator["Output | Result"],
    report: results.Report,
    wait: float | None,
) -> "Result":
    from gatecell import Output

    call_id = None
    try:
        with closing(events):
            for event in events:
                call_id = event.call_id
                if isinstance(event, Output):
                    report.live(event)
                elif event.outcome is Outcome.NEEDS_APPROVAL and wait:
                    return _await_approval(client, event, wait)
                else:
                    return event
    except KeyboardInterrupt:
        # Hanging up is not enough: a call that has a key or waits for a person outlives that.
        if call_id:
            report.finish(client.cancel(call_id))
        raise
    raise GatecellError("The server ended the stream without a result.")


def _await_approval(client: "Client", asked: "Result", seconds: float) -> "Result":
    """Only the wait for a person is bound by `seconds`. It outlasts a restart of the server."""
    terminal.say(f"{asked.message} To review it: gatecell approvals show {asked.call_id}", "yellow")
    with suppress(TimedOut):
        return client.wait(asked.call_id, seconds)
    return client.get_call(asked.call_id) or client.wait(asked.call_id)
