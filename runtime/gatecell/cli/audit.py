"""`gatecell audit`: works on the store, whether or not a server is using it."""

import asyncio
import re
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from gatecell.cli import audit_filter as by
from gatecell.cli import audit_lines
from gatecell.cli.options import STATE, Json, State, StoreConfig
from gatecell.cli.state import opened, settings_in, write
from gatecell.cli.state import reading as snapshot
from gatecell.cli.terminal import print_json, say
from gatecell.credentials import checkpoints
from gatecell.errors import GatecellError
from gatecell.store import compaction
from gatecell.store.audit import erasure, reading, seals, verification
from gatecell.store.audit import export as exports
from gatecell.store.audit.reading import Filter
from gatecell.store.audit.refusals import by_run

app = typer.Typer(no_args_is_help=True)


@app.command()
def tail(
    lines: Annotated[int, typer.Option("--lines", "-n", min=0, help="How many records.")] = 20,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Wait for more.")] = False,
    run: by.Run = None,
    caller: by.Caller = None,
    tool: by.Tool = None,
    outcome: by.Outcome = None,
    call: by.Call = None,
    subject: by.Subject = None,
    kind: by.Kind = None,
    since: by.Since = None,
    until: by.Until = None,
    state: State = STATE,
    config: StoreConfig = None,
    as_json: Json = False,
) -> None:
    """Show the last records."""
    only = Filter(run, caller, tool, outcome, call, subject, kind, since, until)
    with opened(state, config) as store:
        for record in reading.last(store, only, lines, follow):
            line = exports.line(record).decode() if as_json else audit_lines.readable(record)
            print(line, flush=follow)


@app.command()
def export(
    run: by.Run = None,
    caller: by.Caller = None,
    tool: by.Tool = None,
    outcome: by.Outcome = None,
    call: by.Call = None,
    subject: by.Subject = None,
    kind: by.Kind = None,
    since: by.Since = None,
    until: by.Until = None,
    state: State = STATE,
    config: StoreConfig = None,
) -> None:
    """Write records as JSON Lines. An export with no filter can be verified."""
    only = Filter(run, caller, tool, outcome, call, subject, kind, since, until)
    with opened(state, config) as store:
        sys.stdout.buffer.writelines(
            exports.line(record) + b"\n" for record in reading.records(store, only)
        )


@app.command()
def refusals(
    run: by.Run = None,
    caller: by.Caller = None,
    tool: by.Tool = None,
    outcome: by.Outcome = None,
    subject: by.Subject = None,
    since: by.Since = None,
    until: by.Until = None,
    state: State = STATE,
    config: StoreConfig = None,
    as_json: Json = False,
) -> None:
    """Count what was refused in each run, by tool and guardrail."""
    only = Filter(run, caller, tool, outcome, subject=subject, since=since, until=until)
    with snapshot(state, config) as tx:
        if not as_json:
            audit_lines.print_refusals(by_run(tx, only))
            return
        for tally in by_run(tx, only):
            print_json(tally._asdict())


@app.command()
def verify(
    file: Annotated[
        Path | None, typer.Argument(metavar="[EXPORT]", help="An export, in place of the store.")
    ] = None,
    checkpoint: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Checkpoints that were kept elsewhere."),
    ] = None,
    public_key: Annotated[
        list[str] | None, typer.Option(metavar="HEX", help="Trust only this signing key.")
    ] = None,
    state: State = STATE,
    config: StoreConfig = None,
) -> None:
    """Check that no record was edited, removed or moved. Exits 1 if one was."""
    if not all(re.fullmatch(seals.KEY_FORM, key) for key in public_key or ()):
        problem = "give the 64 characters that `gatecell audit key` prints"
        raise typer.BadParameter(problem, param_hint="--public-key")
    kept = [seal for source in checkpoint or () for seal in seals.read(source)]
    trusted = public_key or [seal.key for seal in kept]
    with ExitStack() as stack:
        if file:
            records = exports.read(file)
        else:
            store = stack.enter_context(opened(state, config))
            records = reading.records(store)
            with store.reading() as tx:
                trusted += [] if public_key else checkpoints.public_keys(tx)
        report = verification.verify(records, trusted, kept)
    if not report.records and not report.faults:
        raise GatecellError(f"{file or state} holds no audit record.")
    audit_lines.print_report(report, bool(trusted), len(kept))
    if report.faults:
        raise typer.Exit(1)


@app.command()
def checkpoint(state: State = STATE, config: StoreConfig = None) -> None:
    """Print a signed checkpoint of each of the log's chains, to keep elsewhere."""
    for seal in write(state, config, checkpoints.sign):
        print(seal.text)


@app.command()
def key(
    rotate: Annotated[bool, typer.Option("--rotate", help="Replace the key first.")] = False,
    state: State = STATE,
    config: StoreConfig = None,
) -> None:
    """Print the public key that checkpoints are signed with."""
    work = checkpoints.rotate if rotate else lambda tx: seals.public_key(checkpoints.signer(tx))
    print(write(state, config, work))


@app.command()
def erase(
    subject: Annotated[str, typer.Option(metavar="NAME", help="The end user.")],
    compact: Annotated[
        bool, typer.Option(help="Then rewrite the store, as `audit compact` does.")
    ] = True,
    state: State = STATE,
    config: StoreConfig = None,
) -> None:
    """Erase one subject's runs, calls, files and record payloads, for good."""
    from gatecell.workspace.keeper import blob_store

    with opened(state, config) as store:
        erased = asyncio.run(erasure.erase(store, checkpoints.signer, subject))
        blob_store(state, settings_in(config).blobs).remove(erased.packs)
        if compact:
            compaction.compact(store)
        else:
            say("Scraps of the data stay in the files until `gatecell audit compact`.", "yellow")
    if not erased.runs:
        say("The store holds no run of this subject.")
        return
    print(f"Erased: runs {len(erased.runs):,}, calls {erased.calls:,}, records {erased.records:,}.")
    if any(subject in run for _, run in erased.runs):
        say("A run id holds the subject's name, and ids stay in the chain.", "yellow")


@app.command("compact")
def compact_store(state: State = STATE, config: StoreConfig = None) -> None:
    """Rewrite the store without what was erased or has expired. Calls wait meanwhile."""
    with opened(state, config) as store:
        compaction.compact(store)
