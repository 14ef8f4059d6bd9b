"""Files that a caller sends with one call. They lie over the workspace and are not kept."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from gatecell.errors import BadRequest
from gatecell.v1.files_pb2 import InputFile
from gatecell.workspace.paths import require_path
from gatecell.workspace.tree import FILE, Entry, Tree, shown

_MOST = 1000


@dataclass(frozen=True)
class Inputs:
    files: dict[bytes, bytes] = field(default_factory=dict)
    digests: dict[bytes, bytes] = field(default_factory=dict)
    digest: str = ""
    """Of all names and contents together. Empty if there are none."""
    trusted: bool = True

    @classmethod
    def read(cls, sent: Sequence[InputFile]) -> "Inputs":
        if len(sent) > _MOST:
            raise BadRequest(f"A call takes at most {_MOST} input files; upload them instead.")
        files = {require_path(file.path): file.content for file in sent}
        if len(files) < len(sent):
            raise BadRequest("Two input files have the same path.")
        digests = {path: hashlib.sha256(files[path]).digest() for path in sorted(files)}
        digest = hashlib.sha256(repr(digests).encode()).hexdigest()
        return (
            cls(files, digests, digest, all(file.trusted for file in sent)) if files else NO_INPUTS
        )

    def over(self, tree: Tree, now: float) -> Tree:
        """Raises BadRequest if a file would replace a folder, or lie inside what is not one."""
        mtime, entries = int(now * 1e9), {}
        for path, content in self.files.items():
            if (held := tree.entries.get(path)) and held.is_folder:
                raise BadRequest(f"{shown(path)} is a folder in the workspace.")
            entries[path] = Entry(FILE, mtime, len(content), self.digests[path])
        return tree.after(tree.completed(entries, mtime)) if entries else tree

    def describe(self) -> list[str]:
        return [
            f"{shown(path)}, {len(self.files[path])} bytes, SHA-256 {digest.hex()}"
            for path, digest in self.digests.items()
        ]


NO_INPUTS = Inputs()
