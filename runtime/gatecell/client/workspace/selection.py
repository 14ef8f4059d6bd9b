"""Chooses what an upload takes from this machine, and reads it."""

import os
from collections.abc import Iterator

from gatecell.client.workspace.folder import Folder, Obstructed, joined
from gatecell.client.workspace.ignores import Ignores
from gatecell.client.workspace.private import is_private
from gatecell.client.workspace.values import File, Skipped
from gatecell.client.workspace.wire import PIECE
from gatecell.errors import BadRequest, GatecellError

IGNORED, PRIVATE = "git ignores it", "it may hold a secret"


def everything(folder: Folder, *, ignored: bool, secrets: bool) -> tuple[list[File], list[Skipped]]:
    """`ignored` and `secrets` say whether to take such files too."""
    ignores = Ignores(folder)
    files, skipped = list[File](), list[Skipped]()
    pending = folder.names("")[::-1]
    while pending:
        path = pending.pop()
        try:
            if (file := folder.look(path, digest=False)) is None:
                continue
            if not secrets and is_private(folder, file):
                raise Obstructed(PRIVATE)
            if not ignored and ignores.covers(path, file.kind == "folder"):
                raise Obstructed(IGNORED)
            if file.kind == "folder":
                pending += (joined(path, name) for name in reversed(folder.names(path)))
            elif file.kind == "file" and not os.access(folder.root / path, os.R_OK):
                raise Obstructed("permission denied")
            files.append(file)
        except FileNotFoundError:
            continue
        except Obstructed as reason:
            skipped.append(Skipped(path, str(reason)))
    return files, skipped


def one(folder: Folder, name: str, *, secrets: bool) -> File:
    path = folder.root / name
    try:
        if (file := folder.look(name, digest=False)) is None:
            raise Obstructed("it does not exist")
        if not secrets and is_private(folder, file):
            raise Obstructed(f"{PRIVATE} (secrets=True or --secrets takes it anyway)")
    except Obstructed as reason:
        raise BadRequest(f"{path} was not uploaded: {reason}.") from None
    return file


def content(folder: Folder, file: File) -> Iterator[bytes]:
    try:
        with folder.open(file.path) as source:
            left = file.size
            while left and (piece := source.read(min(left, PIECE))):
                left -= len(piece)
                yield piece
            if left or os.fstat(source.fileno()).st_mtime_ns != file.mtime_ns:
                raise Obstructed("it changed while it was read")
    except (OSError, Obstructed) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise GatecellError(f"Nothing was uploaded, because of {file.path!r}: {reason}.") from None
