"""Writes files of a snapshot into a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from gatecell.client.workspace.folder import Folder, Obstructed, parents
from gatecell.client.workspace.hazards import Hazards, dropped_bits
from gatecell.client.workspace.values import File, Progress, Skipped, Transfer
from gatecell.client.workspace.wire import Content, Wire


class Getting:
    def __init__(self, wire: Wire, folder: Folder, snapshot: int, overwrite: bool) -> None:
        self._wire, self._folder, self._overwrite = wire, folder, overwrite
        self._hazards = Hazards(folder)
        self._report = Transfer(snapshot)
        self._left_out: set[str] = set()

    def run(self, places: dict[File, str], progress: Progress | None) -> Transfer:
        """`places` gives each file its path in the folder."""
        wanted, made = dict[File, File | None](), list[File]()
        for source, place in places.items():
            if not self._left_out.isdisjoint(parents(place)):
                continue
            with self._skipping(place):
                file = source._replace(path=place)
                self._hazards.check(file, source.path)
                if not self._may_replace(local := self._folder.look(place), source):
                    continue
                if file.kind == "file":
                    wanted[source] = local
                    continue
                self._put(file, local, ())
                made += [file] * (file.kind == "folder")
        for source, content in self._wire.contents(self._report.snapshot, wanted, progress):
            with self._skipping(places[source]):
                self._put(source._replace(path=places[source]), wanted[source], content)
        for file in reversed(made):
            with self._skipping(file.path):
                self._folder.finish(file)
        return self._report

    def _may_replace(self, local: File | None, source: File) -> bool:
        if local is None:
            return True
        if local.content == source.content:
            return source.kind == "file" and bool((local.mode ^ source.mode) & 0o100)
        if self._overwrite or (source.path, local.content) in self._history:
            return True
        self._left_out.add(local.path)
        self._report.kept.append(local.path)
        return False

    def _put(self, file: File, local: File | None, content: Content) -> None:
        if self._folder.look(file.path) != local:
            raise Obstructed("it changed here during the download")
        if local and "folder" in (local.kind, file.kind):
            self._folder.remove(local)
        self._folder.put(file, content)
        self._report.files += file.kind != "folder"
        self._report.size += file.size
        self._report.skipped += dropped_bits(file)

    @cached_property
    def _history(self) -> set[tuple[str, object]]:
        """A local file that the workspace once held is no local edit, and can be got again."""
        changes = (change for snapshot in self._wire.log(None) for change in snapshot.changes)
        return {(change.file.path, change.file.content) for change in changes}

    @contextmanager
    def _skipping(self, path: str) -> Iterator[None]:
        try:
            yield
        except Obstructed as reason:
            self._left_out.add(path)
            self._report.skipped.append(Skipped(path, str(reason)))
