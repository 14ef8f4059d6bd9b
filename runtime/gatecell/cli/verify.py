"""`gatecell verify`."""

import asyncio
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import structlog
import typer

from gatecell.cli import terminal
from gatecell.cli.options import CONFIG, Config, Json
from gatecell.display import escape
from gatecell.errors import GatecellError
from gatecell.verify.check import Verdict, select
from gatecell.verify.report import Report, as_data, as_junit, tally

app = typer.Typer()


@app.command()
def verify(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[CHECK_OR_GROUP]...", help="All of them, by default."),
    ] = None,
    config: Config = CONFIG,
    profiles: Annotated[
        list[str] | None,
        typer.Option("--profile", metavar="NAME", help="Repeatable. Every profile, by default."),
    ] = None,
    image: Annotated[
        str | None,
        typer.Option("--image", metavar="IMAGE", help="Run this image's own checks, not ours."),
    ] = None,
    junit: Annotated[
        Path | None, typer.Option("--junit", metavar="FILE", help="Also write JUnit XML here.")
    ] = None,
    only_list: Annotated[bool, typer.Option("--list", help="List our checks; run none.")] = False,
    as_json: Json = False,
) -> None:
    """Show that cells are contained, on this engine or cluster and with this config's profiles.

    Uses a server of its own, and none of the config's tools, secrets or state.
    """
    from gatecell.config.document import Document
    from gatecell.verify import run

    if image is not None and (only_list or not image):
        raise typer.BadParameter("give an image's name, and no --list", param_hint="--image")
    if only_list:
        _list(config, names or (), as_json)
        return
    if junit:
        _write(junit, b"")  # So that a run that breaks off leaves no older report to be believed.
    structlog.configure([_worth_telling], logger_factory=structlog.PrintLoggerFactory(sys.stderr))
    work = run.verify(Document(config), profiles or (), names or (), image, terminal.say)
    reports = asyncio.run(work)
    if junit:
        _write(junit, as_junit(reports))
    _show(reports, as_json)


def _list(config: Path, names: Sequence[str], as_json: bool) -> None:
    from gatecell.config import root
    from gatecell.config.document import Document
    from gatecell.verify.checks import checks_for

    cluster = Document(config).parse(root.Config).kubernetes if config.exists() else None
    rows = [(check.name, check.claim) for check in select(checks_for(cluster), names)]
    if as_json:
        terminal.print_json([{"name": name, "claim": claim} for name, claim in rows])
    else:
        terminal.table(("check", "claim"), rows, empty="")


def _show(reports: Sequence[Report], as_json: bool) -> None:
    if as_json:
        terminal.print_json(as_data(reports))
    else:
        rows = (
            (report.profile, finding.check.name, finding.verdict, finding.detail)
            for report in reports
            for finding in report.findings
        )
        terminal.table(("profile", "check", "verdict", "detail"), rows, empty="")
    passed, failed, unknown = (tally(*reports)[verdict] for verdict in Verdict)
    summary = f"{passed} passed, {failed} failed, {unknown} could not run."
    if failed or unknown:
        raise GatecellError(summary)
    terminal.say(summary, "green")


def _write(file: Path, content: bytes) -> None:
    try:
        file.write_bytes(content)
    except OSError as error:
        raise GatecellError(f"{file} cannot be written: {error.strerror}") from None


def _worth_telling(_: object, level: str, event: structlog.typing.EventDict) -> str:
    """The server's log, but for the faults that checks cause on purpose."""
    if level == "info" or "sent something malformed" in str(event.get("cause")):
        raise structlog.DropEvent
    event = structlog.processors.format_exc_info(None, level, event)
    return escape("; ".join(map(str, event.values())))
