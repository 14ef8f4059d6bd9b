"""A patch of the run's own work, without the caches and packages that came of it."""

from collections.abc import Iterator

from gatecell.client.workspace.folder import parents
from gatecell.client.workspace.wire import Wire

_GENERATED = {".packages", "node_modules", "__pycache__", ".pytest_cache", ".venv"}


def is_generated(path: str) -> bool:
    return not _GENERATED.isdisjoint(path.split("/"))


def patch(wire: Wire, base: int | None, snapshot: int | None) -> Iterator[bytes]:
    number, files = wire.listing(snapshot)
    if base is None:
        uploads = (s.number for s in wire.log(0) if s.cause == "upload" and s.number <= number)
        base = max(uploads, default=0)
    old, new = (
        {file.path: (file.content, file.mode) for file in side if file.kind != "folder"}
        for side in (wire.listing(base)[1], files)
    )
    changed = {path for path in old if old[path] != new.get(path)}
    changed |= {path for path in new.keys() - old.keys() if not is_generated(path)}
    # A path stands for all that is inside it, which matters where a file became a folder.
    roots = sorted(path for path in changed if changed.isdisjoint(parents(path)))
    return wire.diff(base, number, roots) if roots else iter(())
