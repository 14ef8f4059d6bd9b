"""What a result says of files: changes, artifacts, and what was not kept."""

import mimetypes
import os
from collections.abc import Mapping

from gatecell.guest import artifacts, records, wire
from gatecell.units import MIB, format_size
from gatecell.v1.files_pb2 import FileReport
from gatecell.workspace.blobs import BlobStore
from gatecell.workspace.messages import as_change
from gatecell.workspace.paths import require_path
from gatecell.workspace.tree import Delta, Tree

MOST_LISTED = 100
_LARGEST_INLINE = MIB
"""For a file that is kept, and so can be downloaded."""
_FRAMING = 16
_MEDIA_TYPES = mimetypes.types_map | {
    ".gz": "application/gzip",
    ".jsonl": "application/jsonl",
    ".md": "text/markdown",
    ".parquet": "application/vnd.apache.parquet",
    ".webp": "image/webp",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".yaml": "application/yaml",
    ".yml": "application/yaml",
}


def of_changes(
    packs: BlobStore, base: Tree, delta: Delta, skipped: Mapping[bytes, str], room: int
) -> FileReport:
    """Blocks. The report takes content only while it stays within `room` bytes."""
    old = base.entries.get
    changed = sorted(
        path
        for path, new in delta.items()
        if not (new and (before := old(path)) and before.substance == new.substance)
    )
    report = FileReport(changed=len(changed))
    report.changes.extend(as_change(path, old(path), delta[path]) for path in changed[:MOST_LISTED])
    for path in sorted(skipped)[:MOST_LISTED]:
        report.skipped.add(path=path, reason=skipped[path])
    made = {
        path: new
        for path in changed
        if (new := delta[path]) and new.is_file and (not old(path) or artifacts.is_picture(path))
    }
    for path in artifacts.choose(made):
        report.artifacts.add(path=path, media_type=_media_type(path), size=made[path].size)
    packs.warm(made[artifact.path] for artifact in report.artifacts)
    for artifact in report.artifacts:
        if artifact.size <= min(_LARGEST_INLINE, room - report.ByteSize() - _FRAMING):
            artifact.content = b"".join(packs.read(made[artifact.path]))
    return report


def of_artifacts(stream: bytes, room: int) -> FileReport:
    """For a call with no run, whose cell sends its artifacts and nothing else."""
    reader, report = records.Reader(), FileReport()
    sent: list[tuple[bytes, bytes | None]] = []
    for item in reader.feed(stream):
        if isinstance(item, memoryview):
            sent[-1] = sent[-1][0], bytes(item)
        elif len(sent) < artifacts.MOST:
            sent.append((require_path(item[0]), None if item[1] == records.WITHHELD else b""))
        else:
            raise wire.Malformed("too many artifacts")
    reader.finish()
    room -= sum(len(path) + 200 for path, _ in sent)
    for path, content in sent:
        if content is None or len(content) > room:
            most = format_size(artifacts.ROOM)
            report.skipped.add(path=path, reason=f"a result holds {most}; use a run to keep more")
        else:
            room -= len(content)
            kind = _media_type(path)
            report.artifacts.add(path=path, media_type=kind, size=len(content), content=content)
    return report


def _media_type(path: bytes) -> str:
    suffix = os.path.splitext(path)[1].decode(errors="replace").lower()
    return _MEDIA_TYPES.get(suffix, "application/octet-stream")
