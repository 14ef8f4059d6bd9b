"""A result as a model should get it, and as a reviewer sees the one that marked a run."""

import os
from collections.abc import Iterable

from gatecell.display import escape
from gatecell.framing import Cover, Report, Stream, View, frame
from gatecell.screening import credentials
from gatecell.store.calls import CallRow
from gatecell.v1.calls_pb2 import LIMIT_DISK, CallResult
from gatecell.v1.enums import CHANGE_KIND, OUTCOME
from gatecell.v1.files_pb2 import FileReport

_EXCERPT = 400


def streams(result: CallResult) -> dict[Stream, bytes]:
    """All that a model gets in which a tool had a say."""
    message_may_name_files = result.limit == LIMIT_DISK or result.files.skipped
    return {
        "stdout": result.stdout,
        "stderr": result.stderr,
        "refusals": _lines(f"{one.request}: {one.message}" for one in result.egress_refusals),
        "files": _lines(_files(result.files)),
        "message": result.message.encode() if message_may_name_files else b"",
    }


def for_model(row: CallRow, result: CallResult, view: View) -> str:
    written = streams(result)
    modified = result.modified_arguments.encode()
    return frame(
        Report(
            row.tool,
            row.id,
            OUTCOME[result.outcome],
            result.message,
            result.exit_code,
            written["stdout"],
            written["stderr"],
            view,
            written["refusals"],
            written["files"],
            _masked(modified).decode(errors="replace"),
        )
    )


def excerpt(result: CallResult) -> str:
    """The output from its first finding, or else its start, with credentials masked."""
    written = streams(result)
    output, start = next(filter(None, written.values()), b""), 0
    if result.findings:
        found = result.findings[0]
        [output] = (data for stream, data in written.items() if stream == found.stream)
        start = found.start
    return _masked(output)[start : start + _EXCERPT].decode(errors="replace")


def starred(data: bytes, covers: Iterable[Cover]) -> bytes:
    """With a star for each byte that is covered, so that offsets still hold."""
    shown = bytearray(data)
    for _, start, end, _ in covers:
        shown[start:end] = b"*" * (min(end, len(data)) - start)
    return bytes(shown)


def _masked(data: bytes) -> bytes:
    return starred(data, credentials.find("stdout", data))


def _files(report: FileReport) -> Iterable[str]:
    for change in report.changes:
        kind = CHANGE_KIND[change.kind]
        yield f"{kind} {os.fsdecode(change.entry.path)}"
    if report.changed > len(report.changes):
        yield f"and {report.changed - len(report.changes)} more"
    for skipped in report.skipped:
        yield f"not kept {os.fsdecode(skipped.path)}: {skipped.reason}"


def _lines(lines: Iterable[str]) -> bytes:
    return "\n".join(map(escape, lines)).encode()
