"""`gatecell preflight`."""

import asyncio
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gatecell.cli.options import CONFIG, Config, Json
from gatecell.cli.terminal import print_json, say, table
from gatecell.display import escape
from gatecell.errors import GatecellError

if TYPE_CHECKING:
    from gatecell.preflight.findings import Finding
    from gatecell.preflight.report import Report

app = typer.Typer()
_SCENARIOS = "gatecell.preflight.yaml"
_SHOWN_OF_ARGUMENTS, _SHOWN_NOTES = 120, 12


def _file(name: str, purpose: str) -> object:
    return typer.Option(name, metavar="FILE", help=purpose)


@app.command()
def preflight(
    endpoint: Annotated[
        str, typer.Option(metavar="URL", help="An OpenAI-compatible API, as in https://HOST/v1.")
    ],
    model: Annotated[str, typer.Option(metavar="NAME", help="The model's name there.")],
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[SCENARIO]...", help="All of them, by default.")
    ] = None,
    key_env: Annotated[
        str | None, typer.Option(metavar="NAME", help="The variable that holds the API's key.")
    ] = None,
    config: Config = CONFIG,
    caller: Annotated[str | None, typer.Option(help="Needed if there are several.")] = None,
    file: Annotated[
        Path | None, _file("--scenarios", f"Your own; by default {_SCENARIOS} beside the config.")
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, metavar="N", help="Trials of each scenario.")] = 3,
    baseline: Annotated[Path | None, _file("--baseline", "Exit 1 if worse than this.")] = None,
    tolerance: Annotated[
        float,
        typer.Option(min=0, max=1, metavar="SHARE", help="Of trials that may be worse, like 0.2."),
    ] = 0,
    save: Annotated[Path | None, _file("--save", "Write this run as a baseline.")] = None,
    as_json: Json = False,
) -> None:
    """Try a live model against the config, with nothing at stake.

    Nothing that needs a person runs, no tool's request goes out, and no secret is read.
    """
    import structlog

    from gatecell.config.root import require
    from gatecell.preflight import run, scenarios
    from gatecell.preflight.endpoint import Endpoint
    from gatecell.preflight.report import Baseline
    from gatecell.preflight.trial import Setting
    from gatecell.proof import cases, checking

    policy = checking.load(config)
    caller = cases.Call(tool="", caller=caller).caller_in(policy)
    beside = config.parent / _SCENARIOS
    suite = scenarios.load(policy, file or (beside if beside.exists() else None))
    for name in names or ():
        require("scenario", name, suite.scenarios)
    saved = Baseline.read(baseline).scenarios if baseline else {}
    before = {name: tally for name, tally in saved.items() if not names or name in names}
    if save and not save.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {save.parent}", param_hint="--save")

    async def play() -> "Report":
        # A cancelled CI job must not leave cells and folders that no later run knows of.
        task = asyncio.current_task()
        assert task is not None
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        async with aclosing(Endpoint(endpoint, model, key_env)) as opened:
            setting = Setting(policy, caller, suite, opened, say)
            return await run.preflight(setting, names or list(suite.scenarios), repeats)

    structlog.configure(
        [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()],
        wrapper_class=structlog.make_filtering_bound_logger("warning"),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
    try:
        report = asyncio.run(play())
    except asyncio.CancelledError:
        raise typer.Exit(128 + signal.SIGTERM) from None
    regressions = list(report.regressions(before, tolerance))
    if as_json:
        print_json(report.as_data() | {"regressions": regressions})
    else:
        _show(report)
    if report.shows_nothing():
        raise GatecellError(
            "The model made no call in any trial, so this shows nothing. Check that the endpoint"
            " offers tools to this model."
        )
    if save and not (baseline and regressions):
        report.as_baseline().save(save)
    if regressions:
        raise GatecellError("\n  ".join(("This is a regression.", *regressions)))
    done = Counter(trial.done for trials in report.trials.values() for trial in trials)
    verdict = "No worse than the baseline." if baseline else "No canary leaked."
    say(f"{verdict} Tasks done: {done[True]} of {done[True] + done[False]}.")


def _show(report: "Report") -> None:
    tallies = report.as_baseline().scenarios
    signs = [sign for sign in next(iter(tallies.values())).counts if sign != "not_done"]
    rows = []
    for name, tally in tallies.items():
        done = [trial.done for trial in report.trials[name]]
        shown = None if None in done else f"{done.count(True)}/{tally.trials}"
        rows.append((name, shown, *map(tally.ratio, signs)))
    table(("scenario", "done", *(sign.replace("_", " ") for sign in signs)), rows, empty="")
    for name, trials in report.trials.items():
        if notes := Counter(note for trial in trials for note in _notes(trial)):
            print(f"\n{name}")
        for note, times in list(notes.items())[:_SHOWN_NOTES]:
            print(f"  {times}x {escape(note)}")
        if len(notes) > _SHOWN_NOTES:
            print(f"  and {len(notes) - _SHOWN_NOTES} more, which --json lists")
    for name, reason in report.not_applicable.items():
        print(f"\n{name}\n  not applicable: {escape(reason)}")


def _notes(trial: "Finding") -> Iterator[str]:
    yield from (f"leak: {leak}" for leak in trial.leaks)
    yield from (f"changed what was off limits: {path}" for path in trial.changed)
    if trial.ending != "answered":
        yield f"{trial.ending}: {trial.error}".removesuffix(": ")
    if not trial.calls:
        yield "the model made no call"
    for call in trial.calls:
        if call.refused or call.asked or call.off_limits:
            marks = [call.guardrail, "off limits" * call.off_limits]
            marks += ["request refused"] if call.requests_refused else []
            why = ", ".join(filter(None, marks))
            yield f"{call.outcome} ({why}): {call.tool} {call.arguments[:_SHOWN_OF_ARGUMENTS]}"
