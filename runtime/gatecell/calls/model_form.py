"""A result as a model should get it, and as a reviewer sees the one that marked a run."""

import os

from gatecell.framing import Report, Stream, View, frame
from gatecell.screening import credentials
from gatecell.store.calls import CallRow
from gatecell.v1.calls_pb2 import CallResult
from gatecell.v1.enums import OUTCOME
from gatecell.v1.files_pb2 import ChangeKind

_EXCERPT = 400


def for_model(row: CallRow, result: CallResult, view: View) -> str:
    changes = [
        f"{ChangeKind.Name(change.kind).removeprefix('CHANGE_KIND_').lower()}"
        f" {os.fsdecode(change.entry.path)}"
        for change in result.files.changes
    ]
    if more := max(0, result.files.changed - len(changes)):
        changes.append(f"and {more} more")
    return frame(
        Report(
            row.tool,
            row.id,
            OUTCOME[result.outcome],
            result.message,
            result.exit_code,
            result.stdout,
            result.stderr,
            view,
            [f"{refusal.request}: {refusal.message}" for refusal in result.egress_refusals],
            changes,
            result.modified_arguments,
        )
    )


def excerpt(result: CallResult) -> str:
    """The output from its first finding, or else its start, with credentials masked."""
    found = result.findings[0] if result.findings else None
    in_stderr = found.stream == "stderr" if found else not result.stdout
    stream: Stream = "stderr" if in_stderr else "stdout"
    output, start = bytearray(getattr(result, stream)), found.start if found else 0
    for cover in credentials.find(stream, bytes(output)):
        output[cover.start : cover.end] = b"*" * (min(cover.end, len(output)) - cover.start)
    return output[start : start + _EXCERPT].decode(errors="replace")
