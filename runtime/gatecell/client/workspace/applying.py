"""Merges what a run changed into the folder that was uploaded.

Each path has three versions: as it was uploaded, as the run left it, and as it is here now.
"""

import hashlib
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import NamedTuple

from gatecell.client.workspace.diffing import is_generated
from gatecell.client.workspace.folder import Folder, Obstructed, parents
from gatecell.client.workspace.hazards import Hazards, dropped_bits, is_in_git
from gatecell.client.workspace.ignores import Ignores
from gatecell.client.workspace.merging import alike, is_mergeable, merge
from gatecell.client.workspace.origins import Origins
from gatecell.client.workspace.selection import IGNORED
from gatecell.client.workspace.values import Applied, File, Progress, Skipped, Step
from gatecell.client.workspace.wire import Content, Wire


class _Versions(NamedTuple):
    base: File | None
    run: File | None
    local: File | None

    @property
    def are_mergeable(self) -> bool:
        return is_mergeable(*self)


class Applying:
    def __init__(self, wire: Wire, folder: Folder, inside: str, snapshot: int | None) -> None:
        """`inside` is the folder of the workspace that stands for `folder`."""
        self._wire, self._folder, self._prefix = wire, folder, f"{inside}/" if inside else ""
        self._hazards, self._ignores = Hazards(folder), Ignores(folder)
        number, files = wire.listing(snapshot, [inside] if inside else [])
        self._run = {file.path: file for file in files}
        self._origins = Origins(wire.log(None), number)
        self._report = Applied(number)
        self._steps: dict[str, Step] = {}
        self._versions: dict[str, _Versions] = {}
        self._left_out: set[str] = set()

    def plan(self) -> Applied:
        origins = self._origins
        for source in sorted({*self._run, *origins.uploaded, *origins.made}):
            path = source.removeprefix(self._prefix)
            if source.startswith(self._prefix) and self._left_out.isdisjoint(parents(path)):
                try:
                    self._plan(path, source)
                except Obstructed as reason:
                    self._left_out.add(path)
                    self._report.skipped.append(Skipped(path, str(reason)))
        return self._reported()

    def carry_out(self, progress: Progress | None) -> Applied:
        for path, (_, run, local) in reversed(self._versions.items()):
            replaces = self._steps[path].action in ("update", "remove")
            if replaces and local and (run is None or run.kind != local.kind):
                with self._changing(path):
                    self._remove(path, local)
        wanted = {}
        for path, (_, run, _) in self._versions.items():
            if run and run.kind == "file":
                wanted[run] = path
            elif run and self._steps[path].action != "conflict":
                with self._changing(path):
                    self._require_unchanged(path)
                    self._folder.put(run._replace(path=path))
        for run, content in self._wire.contents(self._report.snapshot, wanted, progress):
            with self._changing(wanted[run]):
                self._write(wanted[run], run, content)
        return self._reported()

    def _plan(self, path: str, source: str) -> None:
        _, base = self._origins.uploaded.get(source, (0, None))
        run, made = self._run.get(source), self._origins.made.get(source, ())
        if alike(base, run) and not made:
            return
        # What a call made and is gone again may have been brought here by an earlier apply.
        if (file := run or base or self._leftover(path, made)) is None:
            return
        self._screen(file._replace(path=path), source, is_new=base is None)
        try:
            local = self._look(path)
        except Obstructed as reason:
            if not alike(base, run):
                self._left_out.add(path)
                self._steps[path] = Step(path, "conflict", str(reason))
            return
        applied_before = local is not None and local.content in made
        if alike(local, run) or (alike(base, run) and not applied_before):
            return
        versions = _Versions(base, run, local)
        if step := self._decide(path, versions, applied_before):
            self._steps[path], self._versions[path] = step, versions
            self._report.skipped += dropped_bits(run._replace(path=path)) if run else []

    def _screen(self, file: File, source: str, is_new: bool) -> None:
        if is_in_git(file.path):
            raise Obstructed("git's own files are never applied")
        self._hazards.check(file, source)
        if is_new and is_generated(file.path):
            raise Obstructed("it is a cache or holds installed packages")
        if is_new and self._ignores.covers(file.path, file.kind == "folder"):
            raise Obstructed(IGNORED)

    def _look(self, path: str) -> File | None:
        """What a path will hold once the links and files on its way have become folders."""
        above = (
            self._versions[parent].local for parent in parents(path) if parent in self._versions
        )
        if any(local and local.kind != "folder" for local in above):
            return None
        return self._folder.look(path)

    def _leftover(self, path: str, made: Collection[object]) -> File | None:
        with suppress(Obstructed):
            if (file := self._folder.look(path)) and file.size and file.content in made:
                return file
        return None

    def _decide(self, path: str, versions: _Versions, applied_before: bool) -> Step | None:
        base, run, local = versions
        if local is None:
            if base is None or (run and run.kind == "folder"):
                return Step(path, "add")
            return Step(path, "conflict", "removed here and changed by the run")
        if applied_before or (base and local.content == base.content):
            if run and local.content == run.content and _mode(versions) == local.mode:
                return None
            return Step(path, "update" if run else "remove")
        if run is None:
            return Step(path, "conflict", "changed here and removed by the run")
        if not versions.are_mergeable:
            self._left_out.add(path)
            return Step(path, "conflict", "changed here and by the run, and not small text")
        text, conflicts = self._merged(path, versions, self._wire.read(self._report.snapshot, run))
        if conflicts:
            return Step(path, "conflict", "the same part was changed here and by the run")
        same = hashlib.sha256(text).digest() == local.sha256 and _mode(versions) == local.mode
        return None if same else Step(path, "merge")

    def _merged(self, path: str, versions: _Versions, run: bytes) -> tuple[bytes, int]:
        base = b""
        if versions.base:
            base = self._wire.read(*self._origins.uploaded[versions.base.path])
        with self._folder.open(path) as file:
            local = file.read()
        if run not in (base, local) and b"\0" in base + local + run:
            return run, 1
        return merge(base, local, run)

    def _remove(self, path: str, local: File) -> None:
        if local.kind == "folder" and self._versions[path].run is None and self._folder.names(path):
            del self._steps[path]  # It holds files that the run never had.
            return
        self._require_unchanged(path)
        self._folder.remove(local)
        self._versions[path] = self._versions[path]._replace(local=None)

    def _require_unchanged(self, path: str) -> None:
        if not alike(self._folder.look(path), self._versions[path].local):
            raise Obstructed("it changed here while the run was being applied")

    def _write(self, path: str, run: File, content: Content) -> None:
        self._require_unchanged(path)
        step, versions = self._steps[path], self._versions[path]
        # The time is now, so that make and the like see that the file has changed.
        file = run._replace(path=path, mode=_mode(versions), mtime_ns=time.time_ns())
        if step.action in ("merge", "conflict") and versions.local and versions.are_mergeable:
            text, _ = self._merged(path, versions, b"".join(content))
            file, content = file._replace(sha256=hashlib.sha256(text).digest()), [text]
        if step.action == "conflict":
            names = (f"{path}.conflict{number or ''}" for number in count())
            name = next(name for name in names if alike(self._folder.look(name) or file, file))
            self._steps[path] = step._replace(note=f"{step.note}; see {name}")
            file = file._replace(path=name)
        self._folder.put(file, content)

    @contextmanager
    def _changing(self, path: str) -> Iterator[None]:
        try:
            yield
        except Obstructed as reason:
            self._steps[path] = Step(path, "conflict", str(reason))

    def _reported(self) -> Applied:
        self._report.steps = list(self._steps.values())
        return self._report


def _mode(versions: _Versions) -> int:
    base, run, local = versions
    assert run is not None
    if local and local.kind == run.kind and (base is None or base.mode == run.mode):
        return local.mode
    return run.mode
