"""Entries and changes as the API has them."""

import stat

from gatecell.errors import BadRequest
from gatecell.v1 import files_pb2 as pb
from gatecell.workspace.tree import Entry, shown

_KINDS = {
    stat.S_IFREG: pb.FILE_KIND_FILE,
    stat.S_IFDIR: pb.FILE_KIND_FOLDER,
    stat.S_IFLNK: pb.FILE_KIND_LINK,
}
_BITS = {kind: bits for bits, kind in _KINDS.items()}


def as_message(path: bytes, entry: Entry) -> pb.FileEntry:
    return pb.FileEntry(
        path=path,
        kind=_KINDS[stat.S_IFMT(entry.mode)],
        mode=stat.S_IMODE(entry.mode),
        mtime_ns=entry.mtime,
        size=entry.size,
        sha256=entry.digest,
        target=entry.target if entry.is_link else b"",
    )


def as_entry(sent: pb.FileEntry) -> Entry:
    if sent.kind not in _BITS or sent.mode > 0o7777:
        raise BadRequest(f"{shown(sent.path)} needs a kind, and a mode of at most 07777.")
    target = sent.target if sent.kind == pb.FILE_KIND_LINK else b""
    return Entry(_BITS[sent.kind] | sent.mode, sent.mtime_ns, sent.size, sent.sha256, target)


def as_change(path: bytes, old: Entry | None, new: Entry | None) -> pb.FileChange:
    if old and new:
        kind = pb.CHANGE_KIND_TOUCHED if old.substance == new.substance else pb.CHANGE_KIND_MODIFIED
    else:
        kind = pb.CHANGE_KIND_ADDED if new else pb.CHANGE_KIND_REMOVED
    entry = new or old
    assert entry is not None
    return pb.FileChange(kind=kind, entry=as_message(path, entry))
