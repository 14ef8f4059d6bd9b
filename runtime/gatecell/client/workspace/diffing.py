"""A patch of the run's own work, without the caches and packages that came of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

from gatecell.client.workspace.folder import parents
from gatecell.client.workspace.origins import Origins
from gatecell.client.workspace.wire import Wire

_GENERATED = {".packages", "node_modules", "__pycache__", ".pytest_cache", ".venv"}


def is_generated(path: str) -> bool:
    return not _GENERATED.isdisjoint(path.split("/"))


def patch(
    wire: Wire, base: int | None, snapshot: int | None, paths: Sequence[str]
) -> Iterator[bytes]:
    """With no `base`, each file is compared with its own last upload, as `apply` does."""
    number, files = wire.listing(snapshot)
    if base is None:
        origins = Origins(wire.log(None), number).uploaded
    else:
        origins = {file.path: (base, file) for file in wire.listing(base)[1]}
    old, new = (
        {file.path: (file.content, file.mode) for file in side if file.kind != "folder"}
        for side in ((file for _, file in origins.values()), files)
    )
    changed = {path for path in old if old[path] != new.get(path)}
    changed |= {path for path in new.keys() - old.keys() if paths or not is_generated(path)}
    if named := set(paths):
        changed = {path for path in changed if not named.isdisjoint((path, *parents(path)))}
    by_base = defaultdict[int, list[str]](list)
    # A path stands for all that is inside it, which matters where a file became a folder.
    for path in sorted(changed):
        if changed.isdisjoint(parents(path)):
            by_base[origins[path][0] if path in origins else 0].append(path)
    return chain.from_iterable(wire.diff(at, number, roots) for at, roots in by_base.items())
