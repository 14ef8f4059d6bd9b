"""`gatecell policy`: what a config decides, with no server, engine or secret."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gatecell.cli.options import CONFIG, Config, Json
from gatecell.cli.terminal import moment, paint, print_json, say, table
from gatecell.display import escape
from gatecell.errors import GatecellError

if TYPE_CHECKING:
    from gatecell.gate.policy import Policy

app = typer.Typer(no_args_is_help=True)
_CASES = "gatecell.tests.yaml"
_SHOWN_OF_ARGUMENTS = 200


@app.command()
def check(config: Config = CONFIG) -> None:
    """Name the mistakes in the config, or list who may do what."""
    from gatecell.proof import checking

    policy = checking.load(config)
    rows = list(checking.permissions(policy))
    table(("caller", "tool", "tier", "notes"), rows, empty="No caller has a tool.")
    if unused := policy.tools.keys() - {tool for _, tool, _, _ in rows}:
        say(f"On no caller's list: {', '.join(sorted(unused))}.")
    say(f"{config} is valid. Its digest in the audit log is {policy.config.digest}.", "green")


@app.command()
def explain(
    tool: str,
    arguments: Annotated[str, typer.Argument(metavar="[ARGS]", help="A JSON object.")] = "{}",
    caller: Annotated[str | None, typer.Option(help="Needed if there are several.")] = None,
    subject: Annotated[str, typer.Option(help="The run's end user.")] = "",
    scope: Annotated[
        str, typer.Option(metavar="JSON", help="The run's scope, like '{\"ticket_ids\": [41]}'.")
    ] = "",
    config: Config = CONFIG,
    as_json: Json = False,
) -> None:
    """Show each step of the decision on one call, and what the tool would get."""
    from gatecell.proof import cases, checking
    from gatecell.proof import explain as explaining

    try:
        run = cases.Run(subject=subject, scope=json.loads(scope or "{}"))
    except ValueError:
        problem = 'give lists of strings or numbers, like {"ticket_ids": [41]}'
        raise typer.BadParameter(problem, param_hint="--scope") from None
    call = cases.Call(tool=tool, arguments=arguments, caller=caller, run=run)
    verdict, steps, given = explaining.explain(checking.load(config), call)
    if as_json:
        print_json({**verdict._asdict(), "steps": [s._asdict() for s in steps], "given": given})
        return
    table(("step", "result", "detail"), steps, empty="")
    print(f"\nDecision: {escape(str(verdict))}")
    for name, value in given.items():
        print(f"  {name:<10} {escape(value)}")


@app.command("test")
def prove(
    file: Annotated[
        Path | None, typer.Argument(help=f"Cases; by default {_CASES} beside the config.")
    ] = None,
    replay: Annotated[
        Path | None,
        typer.Option(metavar="EXPORT", help="Try the calls of an audit export, in place of cases."),
    ] = None,
    config: Config = CONFIG,
) -> None:
    """Hold the config to a file of cases, or to recorded calls. Exits 1 on any difference."""
    from gatecell.proof import checking

    if file and replay:
        raise typer.BadParameter("give a file of cases or --replay, not both")
    policy = checking.load(config)
    if _replay(policy, replay) if replay else _try_cases(policy, file or config.parent / _CASES):
        raise typer.Exit(1)


def _try_cases(policy: "Policy", file: Path) -> int:
    from gatecell.proof import cases

    findings = list(cases.run(policy, file))
    for name, failure in findings:
        mark = paint("FAIL", "red") if failure else paint("ok  ", "green")
        typer.echo(f"{mark}  {escape(name)}" + (f"\n      {escape(failure)}" if failure else ""))
    failed = sum(finding.failure is not None for finding in findings)
    print(f"{len(findings) - failed} passed, {failed} failed.")
    return failed


def _replay(policy: "Policy", file: Path) -> int:
    from gatecell.proof.replay import Replay
    from gatecell.store.audit import export

    replay = Replay(policy)
    for record, arguments, was, now in replay.differences(export.read(file)):
        call = " ".join(record[name] or "-" for name in ("call", "caller", "run", "tool"))
        print(escape(f"{moment(record['time'])} {call} {arguments[:_SHOWN_OF_ARGUMENTS]}"))
        print(f"  was {escape(was.brief)}, now {escape(str(now))}")
    skipped = replay.not_replayable
    if not (replay.same or replay.different or skipped):
        raise GatecellError(f"{file} holds no decision to replay.")
    reasons = ", ".join(f"{reason}: {count:,}" for reason, count in skipped.most_common())
    print(
        f"{replay.different:,} different, {replay.same:,} the same,"
        f" {skipped.total():,} not replayable{f' ({reasons})' if reasons else ''}."
    )
    if replay.partial:
        say("The export is not the whole log, so budgets count only the calls that it holds.")
    return replay.different
