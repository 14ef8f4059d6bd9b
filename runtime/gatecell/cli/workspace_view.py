"""What `gatecell workspace` prints."""

import codecs
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from gatecell.cli.terminal import moment, print_json, say, table
from gatecell.client.workspace.values import Applied, Progress, Skipped, Snapshot, Transfer
from gatecell.display import escape
from gatecell.units import format_size

_SIGNS = {"added": "+", "modified": "~", "removed": "-"}
_NAMED = 3


@contextmanager
def progress(doing: str) -> Iterator[Progress]:
    """Says nothing of short work. A terminal gets one line that changes, a log a line at times."""
    live = sys.stderr.isatty()
    due, drawn = time.monotonic() + (0.5 if live else 2), False

    def report(done: int, total: int) -> None:
        nonlocal due, drawn
        if (now := time.monotonic()) >= due:
            due, drawn = now + (0.1 if live else 5), True
            line = f"{doing}: {format_size(done)} of {format_size(total)}"
            print(f"\r\x1b[K{line}" if live else f"{line}\n", end="", file=sys.stderr, flush=True)

    try:
        yield report
    finally:
        if live and drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def transfer(done: str, report: Transfer, as_json: bool) -> None:
    if as_json:
        return print_json(_plain(vars(report)))
    _skipped(report.skipped)
    for path in report.kept:
        say(f"Kept {path}: it was changed here", "yellow")
    files = f"{report.files} file{'s' * (report.files != 1)}"
    return print(f"{done} {files} ({format_size(report.size)}), snapshot {report.snapshot}.")


def applied(report: Applied, as_json: bool) -> None:
    if as_json:
        return print_json(_plain(vars(report)))
    _skipped(report.skipped)
    rows = [(step.action, step.path, step.note) for step in report.steps]
    return table(("action", "path", "note"), rows, empty="There is nothing to apply.")


def log(snapshots: list[Snapshot], as_json: bool) -> None:
    if as_json:
        return print_json(_plain(snapshots))
    rows = [
        (s.number, moment(s.created), _cause(s), s.files, format_size(s.size), _changes(s))
        for s in snapshots
    ]
    headings = ("snapshot", "time", "cause", "files", "size", "changes")
    return table(headings, rows, empty="The run has no snapshots.")


def patch(pieces: Iterable[bytes]) -> None:
    """A pipe gets the exact bytes. A terminal would obey some of them."""
    if not sys.stdout.isatty():
        sys.stdout.buffer.writelines(pieces)
        return
    texts = codecs.iterdecode(pieces, "utf-8", "backslashreplace")
    sys.stdout.writelines(escape(text, lines=True) for text in texts)


def _skipped(skipped: list[Skipped]) -> None:
    for path, reason in skipped:
        say(f"Skipped {path}: {reason}", "yellow")


def _cause(snapshot: Snapshot) -> str:
    if snapshot.cause == "restore":
        return f"restore of {snapshot.source}"
    if snapshot.cause == "fork":
        return f"fork of {snapshot.source_run_id}"
    return snapshot.tool or snapshot.cause


def _changes(snapshot: Snapshot) -> str:
    named = [_SIGNS[kind] + file.path for kind, file in snapshot.changes if kind in _SIGNS][:_NAMED]
    more = snapshot.changed - len(named)
    return " ".join(named + [f"({more} more)"] * (more > 0))


def _plain(value: Any) -> Any:
    value = value._asdict() if hasattr(value, "_asdict") else value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.hex() if isinstance(value, bytes) else value
