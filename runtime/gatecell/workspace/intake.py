"""Takes in files from an upload or a cell. Neither is trusted: it checks, counts and hashes."""

import hashlib
from collections import deque

from gatecell.errors import BadRequest
from gatecell.units import MIB
from gatecell.workspace import deltas
from gatecell.workspace.blobs import BlobStore
from gatecell.workspace.history import Draft, State
from gatecell.workspace.ledger import Claim
from gatecell.workspace.paths import require_path, require_target
from gatecell.workspace.quotas import Quota
from gatecell.workspace.tree import LINK, Delta, Entry, shown
from gatecell.workspace.turns import Turn


class Intake:
    """Blocks. Entries come ahead of their content, so a quota stops a file before it is read."""

    def __init__(
        self,
        packs: BlobStore,
        pack: int,
        base: State,
        quota: Quota,
        claim: Claim,
        turn: Turn | None = None,
    ) -> None:
        self.received: Delta = {}
        self._base, self._quota, self._pack, self._turn = base, quota, pack, turn
        self._appender = packs.appending(pack, base.row.stored)
        self._claim, self._claimed, self._drafted = claim, 0, False
        self._blobs: dict[bytes, Entry] = {}
        self._awaited: deque[tuple[bytes, Entry]] = deque()
        self._hash, self._start = hashlib.sha256(), self._appender.length
        self._paths = self._names = self._size = self._footprint = 0

    def add(self, path: bytes, entry: Entry | None) -> None:
        """None removes the path. A digest in `entry` is a claim that will be checked."""
        if require_path(path) in self.received:
            raise BadRequest(f"{shown(path)} was sent twice.")
        self._quota.require_depth(path)
        self._names += len(path) + len(entry.target if entry else b"") + deltas.PER_RECORD
        self._quota.require_history(0, self._names)
        if entry is None:
            if path in self._base.tree.entries:
                self.received[path] = None
            return
        if entry.is_link:
            entry = Entry(LINK, entry.mtime, target=require_target(path, entry.target))
        elif entry.is_folder:
            entry = Entry(entry.mode, entry.mtime)
        self._paths += 1
        self._size += entry.size
        self._footprint += entry.footprint
        self._quota.require_room(self._paths, self._size, self._footprint)
        self.received[path] = entry
        if entry.is_file:
            self._awaited.append((path, entry))
            self.write(b"")

    def write(self, content: bytes | memoryview) -> None:
        """More of the files' content, which follows in the order of their entries."""
        rest = memoryview(content)
        while self._awaited:
            missing = self._start + self._awaited[0][1].size - self._appender.length
            piece, rest = rest[:missing], rest[missing:]
            self._hash.update(piece)
            self._appender.write(piece)
            # A claim may cost a commit, so a large change claims less and less often.
            if (added := self._appender.added) > self._claimed + max(MIB, self._claimed // 8):
                self._claim(added)
                self._claimed = added
            if len(piece) < missing:
                return
            self._store(*self._awaited.popleft())
        if rest:
            raise BadRequest("There is more content than the sizes of the files add up to.")

    def require_whole(self) -> None:
        if self._awaited:
            raise BadRequest(f"The content of {shown(self._awaited[0][0])} ends too early.")

    def draft(self, delta: Delta) -> Draft:
        """Makes the content durable. `delta` is complete, and made from what was `received`."""
        pack = self._base.row.pack or self._pack
        draft = Draft.of(self._base, delta, self._quota, pack, self._stored, self._turn)
        self._claim(draft.growth)
        self._appender.sync(self._blobs.values())
        self._drafted = True
        return draft

    def close(self) -> None:
        """Drops the content unless a draft was made."""
        self._appender.abandon()
        if not self._drafted:
            self._claim(0)

    @property
    def _stored(self) -> int:
        return self._base.row.stored + self._appender.added

    def _store(self, path: bytes, entry: Entry) -> None:
        digest = self._hash.digest()
        if entry.digest and entry.digest != digest:
            raise BadRequest(f"The content of {shown(path)} does not have the SHA-256 given.")
        known = self._base.blobs.get(digest) or self._blobs.get(digest)
        if known:
            self._appender.rewind(self._start)
        place = (known.pack, known.offset) if known else (self._pack, self._start)
        stored = Entry(entry.mode, entry.mtime, entry.size, digest, entry.target, *place)
        self.received[path] = self._blobs[digest] = stored
        self._hash, self._start = hashlib.sha256(), self._appender.length
        self._quota.require_history(self._stored, 0)
