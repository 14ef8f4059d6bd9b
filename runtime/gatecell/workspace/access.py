"""A caller's path globs, held against what enters a cell and what comes back."""

from collections.abc import Callable

from gatecell.config.workspaces import Paths, PathSet
from gatecell.globs import Globs
from gatecell.workspace.tree import Delta, Tree, parents

_ALL = PathSet()
_GIT = b".git"


class Access:
    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self.hides = paths.read != _ALL
        self.readable = _matcher(paths.read)
        self._writable = _matcher(paths.write)

    def writable(self, path: bytes) -> bool:
        return self.readable(path) and self._writable(path)

    def view(self, tree: Tree) -> Tree:
        """What may enter a cell: the readable paths, and the folders that lead to them."""
        readable = self._readable_in(tree)
        seen = {path: entry for path, entry in tree.entries.items() if readable(path)}
        for path in list(seen):
            for parent in parents(path):
                if parent in seen:
                    break
                seen[parent] = tree.entries[parent]
        return Tree.of(seen)

    def sift(self, tree: Tree, delta: Delta) -> tuple[Delta, list[bytes]]:
        """Splits a complete delta into one that is allowed, and the paths that are rejected."""
        if self.paths.read == self.paths.write == _ALL:
            return delta, []
        held, readable = tree.entries, self._readable_in(tree)
        barred = {path for path in delta if not (readable(path) and self._writable(path))}
        # A folder cannot go while something in it stays.
        barred |= {
            parent
            for path in barred & held.keys()
            for parent in parents(path)
            if parent in delta and not ((new := delta[parent]) and new.is_folder)
        }
        # Nothing can be put inside what stays a file or a link.
        walls = {path for path in barred if path in held and not held[path].is_folder}
        barred |= {path for path in delta if not walls.isdisjoint(parents(path))}
        kept = {path: new for path, new in delta.items() if path not in barred}
        for path in [path for path, new in kept.items() if new]:
            kept.update((parent, delta[parent]) for parent in parents(path) if parent not in held)

        def matters(path: bytes) -> bool:
            old, new = held.get(path), delta[path]
            if new is None:
                return readable(path)  # The caller must not learn of the others.
            return old is None or old.substance != new.substance or not readable(path)

        return kept, sorted(filter(matters, barred - kept.keys()))

    def _readable_in(self, tree: Tree) -> Callable[[bytes], bool]:
        """Git keeps copies of the files around it, so it is hidden together with any of them."""
        if not self.hides or _GIT.decode() in self.paths.read.allow:
            return self.readable
        entries = tree.entries
        tops = [p.removesuffix(_GIT) for p in entries if p == _GIT or p.endswith(b"/" + _GIT)]
        hidden = [
            path
            for path in (entries if tops else ())
            if not (self.readable(path) or entries[path].is_folder or _GIT in path.split(b"/"))
        ]
        gits = tuple(top + _GIT + b"/" for top in tops if any(p.startswith(top) for p in hidden))
        return lambda path: not (path + b"/").startswith(gits) and self.readable(path)


def _matcher(paths: PathSet) -> Callable[[bytes], bool]:
    globs = Globs(paths.allow, paths.deny)
    return lambda path: globs.permits(path.decode(errors="replace"))
