"""One run's workspace, as `client.workspace(run_id)` gives it."""

import os
import posixpath
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from gatecell.client.connection import PathText
from gatecell.client.workspace import diffing, selection
from gatecell.client.workspace.applying import Applying
from gatecell.client.workspace.folder import Folder, is_plain, joined
from gatecell.client.workspace.getting import Getting
from gatecell.client.workspace.syncing import Mirror
from gatecell.client.workspace.values import Applied, File, Progress, Snapshot, Synced, Transfer
from gatecell.client.workspace.wire import Content, Wire, counter, pieces_of
from gatecell.errors import BadRequest, NotFound


class Workspace:
    """Wherever a `snapshot` is left out, the latest is meant."""

    def __init__(self, wire: Wire) -> None:
        self._wire = wire

    def put(
        self,
        source: PathText | bytes,
        to: str | None = None,
        *,
        ignored: bool = False,
        secrets: bool = False,
        trusted: bool = False,
        progress: Progress | None = None,
    ) -> Transfer:
        """Uploads bytes, a file, or what is in a folder, as one snapshot.

        What git ignores and what may hold a secret is left out and listed, unless `ignored` or
        `secrets` asks for it. `trusted` vouches for the files in the audit log.
        """
        place = _inside(to or "")

        def send(files: dict[str, File], read: Callable[[File], Content]) -> Transfer:
            size = sum(file.size for file in files.values())
            count = counter(size, progress)
            sent = ((file._replace(path=path), count(read(file))) for path, file in files.items())
            number = self._wire.upload(sent, trusted).number
            return Transfer(number, sum(file.kind != "folder" for file in files.values()), size)

        if isinstance(source, bytes):
            if not place:
                raise BadRequest('Say where the bytes go, as in put(data, "data.csv").')
            file = File(place, "file", 0o644, time.time_ns(), len(source))
            return send({place: file}, lambda _: pieces_of(source))
        if os.path.isdir(source):
            with Folder(Path(source)) as folder:
                files, skipped = selection.everything(folder, ignored=ignored, secrets=secrets)
                placed = {joined(place, file.path): file for file in files}
                report = send(placed, lambda file: selection.content(folder, file))
            report.skipped = skipped
            return report
        real = Path(os.path.realpath(source))
        with Folder(real.parent) as folder:
            file = selection.one(folder, real.name, secrets=secrets)
            if not place or str(to).endswith("/"):
                place = joined(place, Path(source).name)
            return send({place: file}, lambda file: selection.content(folder, file))

    def sync(self, mirror: Mirror) -> Synced:
        """Brings in what was edited or removed in a folder, and keeps what the run has changed."""
        return mirror.sync(self._wire)

    def get(
        self,
        path: str = ".",
        to: PathText | None = None,
        *,
        snapshot: int | None = None,
        overwrite: bool = False,
        progress: Progress | None = None,
    ) -> Transfer:
        """Downloads a file, or what is in a folder. Left out, `to` is its name.

        Local edits are kept and listed unless `overwrite` is set, and nothing is ever removed.
        What this machine would run unasked is skipped and listed.
        """
        path = _inside(path)
        name = posixpath.basename(path)
        number, files = self._wire.listing(snapshot, [path] if path else [])
        target = Path(name if to is None else to)
        if single := next((f for f in files if f.path == path and f.kind != "folder"), None):
            if to is not None and (target.is_dir() or os.fspath(to).endswith("/")):
                target /= name
            target, places = target.parent, {single: target.name}
        elif to is None:
            # A model may have chosen this name, so it gets the checks that the names inside it get.
            above = path.removesuffix(name)
            target = Path()
            inside = (f for f in files if not path or f"{f.path}/".startswith(f"{path}/"))
            places = {f: f.path.removeprefix(above) for f in inside}
        else:
            above = f"{path}/" if path else ""
            places = {f: f.path.removeprefix(above) for f in files if f.path.startswith(above)}
        with Folder(target, create=True) as folder:
            return Getting(self._wire, folder, number, overwrite).run(places, progress)

    def read(self, path: str, *, snapshot: int | None = None) -> bytes:
        """The whole of one regular file."""
        path = _inside(path)
        number, files = self._wire.listing(snapshot, [path] if path else [])
        for file in files:
            if file.path == path and file.kind == "file":
                return self._wire.read(number, file)
        raise NotFound(f"{path or '.'!r} is a folder or a link, not a regular file.")

    def log(self, *, max_changes: int | None = None) -> list[Snapshot]:
        """The snapshots, oldest first, each with up to `max_changes` of its changes."""
        return self._wire.log(max_changes)

    def diff(
        self, base: int | None = None, snapshot: int | None = None, *, paths: Sequence[str] = ()
    ) -> bytes:
        """A patch for `git apply`. With no `base`, each file is compared with its last upload.

        New caches and installed packages are in it only if `paths` names them.
        """
        return b"".join(self.stream_diff(base, snapshot, paths=paths))

    def stream_diff(
        self, base: int | None = None, snapshot: int | None = None, *, paths: Sequence[str] = ()
    ) -> Iterator[bytes]:
        """As `diff`, in pieces."""
        inside = [_inside(path) for path in ([paths] if isinstance(paths, str) else paths)]
        return diffing.patch(self._wire, base, snapshot, inside if all(inside) else ())

    def restore(self, snapshot: int) -> Snapshot:
        """Goes back to the files of a snapshot by making a new one, so this can be undone too."""
        return self._wire.restore(snapshot)

    def fork(self, new_run_id: str, *, snapshot: int | None = None) -> Snapshot:
        """Starts another run from a snapshot. The two share one budget and scope."""
        return self._wire.fork(new_run_id, snapshot)

    def apply(
        self,
        folder: PathText,
        *,
        path: str = ".",
        snapshot: int | None = None,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> Applied:
        """Merges the run's changes into the folder that was uploaded to `path`.

        A file in conflict stays as it is, and the merge with its markers is put beside it.
        """
        with Folder(Path(folder)) as local:
            applying = Applying(self._wire, local, _inside(path), snapshot)
            plan = applying.plan()
            return plan if dry_run else applying.carry_out(progress)

    def list(self, path: str = ".", *, snapshot: int | None = None) -> Sequence[File]:
        """The files, folders and links at and under `path`, in order."""
        path = _inside(path)
        return self._wire.listing(snapshot, [path] if path else [])[1]


def _inside(path: str) -> str:
    """The canonical form of a path in the workspace; empty for its top."""
    text = os.fspath(path)
    relative = f"{text}/".removeprefix("/workspace/")
    plain = "/".join(name for name in relative.split("/") if name not in ("", "."))
    if (text and relative.startswith("/")) or (plain and not is_plain(plain)):
        raise BadRequest(f"{text!r} is not a path in the workspace, like 'src/main.py'.")
    return plain
