"""`gatecell runs`."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from gatecell.cli import terminal
from gatecell.cli.options import ADDRESS, Address, Caller, Json, Reason, connect, duration
from gatecell.units import format_duration

if TYPE_CHECKING:
    from gatecell.v1.calls_pb2 import Run

app = typer.Typer(no_args_is_help=True)

_MOST = 10**12


def _named(run: str) -> str:
    # To the server no run means the whole caller, which an unset shell variable must not stop.
    if not run:
        raise typer.BadParameter("the run's id is empty.")
    return run


RunId = Annotated[str, typer.Argument(metavar="RUN", callback=_named)]


@app.command("list")
def list_runs(
    caller: Annotated[str, typer.Option(metavar="NAME", help="Only this caller's.")] = "",
    address: Address = ADDRESS,
    as_json: Json = False,
) -> None:
    """List the runs that were used last, with what each has spent of its budget."""
    with connect(address) as client:
        runs = client.list_runs(caller)
    if as_json:
        terminal.print_json(runs)
    else:
        _tabulate(runs)


@app.command()
def extend(
    caller: Caller,
    run: RunId,
    steps: Annotated[int, typer.Option(min=0, max=_MOST, help="Calls to add.")] = 0,
    seconds: Annotated[float | None, duration("--time", "Execution time to add.")] = None,
    cost: Annotated[float, typer.Option(min=0, help="Cost to add.")] = 0,
    refusals: Annotated[int, typer.Option(min=0, max=_MOST, help="Refusals to add.")] = 0,
    deadline: Annotated[float | None, duration("--deadline", "A new deadline, from now.")] = None,
    address: Address = ADDRESS,
) -> None:
    """Add to a run's budget; with no amount, the caller's whole budget once more."""
    with connect(address) as client:
        extended = client.extend_run(
            caller,
            run,
            steps=steps,
            time=seconds or 0,
            cost=cost,
            refusals=refusals,
            deadline=deadline,
        )
    _tabulate([extended])


@app.command()
def stop(caller: Caller, run: RunId, reason: Reason = "", address: Address = ADDRESS) -> None:
    """End a run's calls now and refuse its new ones. Needs an admin key."""
    with connect(address) as client:
        ended = client.stop(caller, run, reason=reason)
    terminal.say(f"Stopped run {run} of {caller}. Calls ended: {ended}.")


@app.command()
def resume(caller: Caller, run: RunId, address: Address = ADDRESS) -> None:
    """Undo `stop`. Needs an admin key."""
    with connect(address) as client:
        client.resume(caller, run)
    terminal.say(f"Resumed run {run} of {caller}.")


@app.command("clear-taint")
def clear_taint(caller: Caller, run: RunId, address: Address = ADDRESS) -> None:
    """Remove a run's taint mark, once you have looked at what caused it."""
    with connect(address) as client:
        client.clear_taint(caller, run)
    terminal.say(f"Cleared the taint mark of run {run} of {caller}.")


def _tabulate(runs: "list[Run]") -> None:
    headings = ("caller", "run", "subject", "steps", "time", "cost", "refusals", "taint", "status")
    terminal.table(headings, map(_row, runs), empty="There are no runs.")


def _row(run: "Run") -> tuple[str, ...]:
    spent, left = run.spent, run.left
    late = run.HasField("deadline") and run.deadline <= time.time()
    exhausted = run.exhausted or ("deadline" if late else "")
    return (
        run.caller,
        run.run_id,
        run.subject,
        f"{spent.steps}/{spent.steps + left.steps}",
        f"{format_duration(spent.time)}/{format_duration(spent.time + left.time)}",
        f"{spent.cost:.2f}/{spent.cost + left.cost:.2f}",
        f"{spent.refusals}/{spent.refusals + left.refusals}",
        "marked" if run.marks else "-",
        run.stopped or (f"over budget: {exhausted}" if exhausted else "open"),
    )
