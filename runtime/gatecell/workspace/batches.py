"""Cuts listings, downloads and logs into messages that any client accepts. Each step blocks."""

from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext

from gatecell.v1 import workspaces_pb2 as pb
from gatecell.v1.files_pb2 import FileEntry
from gatecell.workspace import deltas
from gatecell.workspace.blobs import CHUNK, BlobStore
from gatecell.workspace.messages import as_change, as_message
from gatecell.workspace.tree import Entry, Tree

_PER_ENTRY = 100


def files(
    tree: Tree, roots: Sequence[bytes], packs: BlobStore | None
) -> Iterator[tuple[list[FileEntry], bytes]]:
    """Entries and, given `packs`, their content. There is at least one batch."""
    entries: list[FileEntry] = []
    content: list[bytes] = []
    weight = 0
    chosen = tree.select(roots)
    plan = (entry for _, entry in chosen)
    with closing(packs.reader(plan)) if packs else nullcontext() as reader:
        for path, entry in chosen:
            entries.append(as_message(path, entry))
            weight += _weight(path, entry)
            for chunk in reader.read(entry) if reader and entry.size else (b"",):
                content.append(chunk)
                weight += len(chunk)
                if weight >= CHUNK:
                    yield entries, b"".join(content)
                    entries, content, weight = [], [], 0
    yield entries, b"".join(content)


def log(summaries: list[bytes], stored: list[bytes], most: int | None) -> Iterator[pb.LogResponse]:
    held: dict[bytes, Entry] = {}
    for summary, delta in zip(map(pb.Snapshot.FromString, summaries), stored, strict=True):
        message, weight = pb.LogResponse(snapshot=summary), 0
        for position, (path, new) in enumerate(deltas.decode(delta)):
            old = held.pop(path, None)
            if new:
                held[path] = new
            if most is None or position < most:
                if weight >= CHUNK:
                    yield message
                    message, weight = pb.LogResponse(snapshot=summary), 0
                message.changes.append(as_change(path, old, new))
                weight += _weight(path, new or old or Entry(0))
        yield message


def _weight(path: bytes, entry: Entry) -> int:
    return _PER_ENTRY + len(path) + len(entry.target)
