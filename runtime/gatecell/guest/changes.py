"""Finds what the tool changed in the workspace, once all its processes are gone."""

from __future__ import annotations

import os

from . import artifacts, records, wire
from .loading import ROOT, Loader, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    Found = dict[bytes, os.stat_result]


def is_empty() -> bool:
    try:
        return not os.listdir(ROOT)
    except PermissionError:
        return False


def stream(loader: Loader, wanted: int) -> Iterator[bytes]:
    """Records for the server. It hashes the content, and so finds what was not really changed."""
    found, gone = _compare(loader)
    if wanted == wire.ARTIFACTS:
        yield from _artifacts(loader, found)
        return
    for path in gone:
        yield records.record(path, records.GONE)
    first: dict[int, bytes] = {}
    for path, status in sorted(found.items()):
        if _is_file(status):
            name = first.setdefault(status.st_ino, path) if status.st_nlink > 1 else b""
            yield from _file(path, status, name)
        else:
            is_link = status.st_mode & records.KIND == records.LINK
            target = os.readlink(ROOT + path) if is_link else b""
            yield records.record(path, status.st_mode, status.st_mtime_ns, 0, target)


def _artifacts(loader: Loader, found: Found) -> Iterator[bytes]:
    room = artifacts.ROOM
    for path in artifacts.choose(p for p in found if _is_file(found[p]) and p not in loader.known):
        if found[path].st_size > room:
            yield records.record(path, records.WITHHELD)
        else:
            room -= found[path].st_size
            yield from _file(path, found[path], b"")


def _compare(loader: Loader) -> tuple[Found, set[bytes]]:
    known, watch = loader.known, loader.watch
    if watch is None:
        return _walk(), set()
    while watch.read():
        pass
    # A file with one name that was changed in place cannot have changed any other path.
    if not (watch.blind or watch.reshaped) and all(known[p][1] == 1 for p in watch.written):
        try:
            return {path: os.lstat(ROOT + path) for path in watch.written}, set()
        except PermissionError:
            pass
    every = _walk()
    changed = {
        status.st_ino
        for path, status in every.items()
        if watch.blind or path in watch.written or known.get(path) != signature(status)
    }
    found = {path: status for path, status in every.items() if status.st_ino in changed}
    return found, known.keys() - every.keys()


def _walk() -> Found:
    os.chmod(ROOT, 0o755)
    found: Found = {}
    folders = [b""]
    while folders:
        folder = folders.pop()
        fd = os.open(ROOT + folder, os.O_RDONLY)
        for name in os.listdir(ROOT + folder):
            path = folder + name
            status = found[path] = os.lstat(name, dir_fd=fd)
            # The server refuses a path that is too long, so there is no need to look inside.
            if (
                status.st_mode & records.KIND == records.FOLDER
                and len(path) <= records.LONGEST_PATH
            ):
                if status.st_mode & 0o500 != 0o500:
                    os.chmod(ROOT + path, 0o700)
                folders.append(path + b"/")
        os.close(fd)
    return found


def _is_file(status: os.stat_result) -> bool:
    return status.st_mode & records.KIND == records.FILE


def _file(path: bytes, status: os.stat_result, first_name: bytes) -> Iterator[bytes]:
    yield records.record(path, status.st_mode, status.st_mtime_ns, status.st_size, first_name)
    if not status.st_mode & 0o400:
        os.chmod(ROOT + path, 0o400)
    fd = os.open(ROOT + path, os.O_RDONLY)
    for _ in range(0, status.st_size, wire.MAX_PAYLOAD):
        yield os.read(fd, wire.MAX_PAYLOAD)
    os.close(fd)
