"""Snapshots in the store, and the latest of each busy run in memory."""

import secrets
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from gatecell.errors import Conflict
from gatecell.store import snapshots
from gatecell.store.database import Store
from gatecell.store.snapshots import WorkspaceRow
from gatecell.store.transaction import Transaction
from gatecell.v1.workspaces_pb2 import Snapshot
from gatecell.workspace import deltas
from gatecell.workspace.quotas import Quota
from gatecell.workspace.threads import blocking
from gatecell.workspace.tree import EMPTY, Delta, Entry, Tree
from gatecell.workspace.turns import Turn

_MOST_CACHED = 300_000
"""Paths, over all runs. Each takes about 500 bytes."""
_MOST_RUNS = 256
"""No run says when it is over, so small ones would pile up for weeks before the paths filled."""


@dataclass(frozen=True)
class State:
    """A workspace at one of its snapshots."""

    row: WorkspaceRow
    tree: Tree = EMPTY
    blobs: dict[bytes, Entry] = field(default_factory=dict)
    """For each digest that the run has ever stored, an entry that says where."""

    @classmethod
    def replayed(cls, row: WorkspaceRow, stored: Iterable[bytes]) -> "State":
        entries: dict[bytes, Entry] = {}
        blobs: dict[bytes, Entry] = {}
        for delta in stored:
            for path, entry in deltas.decode(delta):
                if entry:
                    entries[path] = blobs[entry.digest] = entry
                else:
                    del entries[path]
        return cls(row, Tree.of(entries), blobs)

    @property
    def weight(self) -> int:
        return max(len(self.tree.entries), len(self.blobs))


@dataclass(frozen=True)
class Draft:
    """A snapshot that is ready to be committed. Its content is already durable."""

    base: State
    state: State
    changed: int
    delta: bytes
    turn: Turn | None
    """Under which it was made, and must be committed."""

    @classmethod
    def of(
        cls, base: State, delta: Delta, quota: Quota, pack: int, stored: int, turn: Turn | None
    ) -> "Draft":
        """`delta` is complete, and `stored` is what the run stores with its content."""
        tree, encoded = base.tree.after(delta), deltas.encode(delta)
        recorded = base.row.recorded + len(encoded)
        quota.require_fit(tree)
        quota.require_history(stored, recorded)
        row = replace(base.row, pack=pack, stored=stored, recorded=recorded, dropped=None)
        row = replace(row, head=row.head + 1, version=secrets.token_hex(8))
        blobs = base.blobs | {entry.digest: entry for entry in delta.values() if entry}
        return cls(base, State(row, tree, blobs), len(delta), encoded, turn)

    @property
    def growth(self) -> int:
        return self.state.row.stored - self.base.row.stored + len(self.delta)


class History:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._cache: OrderedDict[tuple[str, str], State] = OrderedDict()
        self._cached = 0

    def latest(self, tx: Transaction, caller: str, run: str) -> State:
        """Blocks if the run is not in memory, which a `load` just before prevents."""
        row = snapshots.get(tx, caller, run)
        state = self._recall(row)
        return state or self._keep(State.replayed(row, snapshots.deltas(tx, row, row.head)))

    async def load(self, caller: str, run: str) -> State:
        """Any server may have moved the run, so its row says whether what is in memory holds."""

        def read(tx: Transaction) -> State | tuple[WorkspaceRow, list[bytes]]:
            row = snapshots.get(tx, caller, run)
            return self._recall(row) or (row, snapshots.deltas(tx, row, row.head))

        found = await self._store.read(read)
        if isinstance(found, State):
            return found
        return self._keep(await blocking(State.replayed, *found))

    def cached(self, caller: str, run: str) -> State | None:
        """Most likely the latest, for work that only saves time."""
        return self._cache.get((caller, run))

    async def at(self, latest: State, number: int) -> State:
        if number == latest.row.head:
            return latest

        def read(tx: Transaction) -> list[bytes]:
            require_unmoved(tx, latest, or_later=True)
            return snapshots.deltas(tx, latest.row, number)

        stored = await self._store.read(read)
        return await blocking(State.replayed, replace(latest.row, head=number), stored)

    def commit(self, tx: Transaction, draft: Draft, summary: Snapshot) -> Snapshot:
        row, tree = draft.state.row, draft.state.tree
        summary.number, summary.created, summary.changed = row.head, tx.now, draft.changed
        summary.files, summary.size = len(tree.entries), tree.size
        snapshots.add(tx, row, summary.SerializeToString(), draft.delta)
        # Should the transaction be rolled back, no row will have this state's version.
        self._keep(draft.state)
        return summary

    def _recall(self, row: WorkspaceRow) -> State | None:
        if not row.head:
            return State(row)
        state = self._cache.get((row.caller, row.run))
        if state is None or state.row.version != row.version:
            return None
        self._cache.move_to_end((row.caller, row.run))
        return state

    def _keep(self, state: State) -> State:
        key = state.row.caller, state.row.run
        if earlier := self._cache.pop(key, None):
            self._cached -= earlier.weight
        room = _MOST_CACHED - state.weight
        while self._cache and (self._cached > room or len(self._cache) >= _MOST_RUNS):
            self._cached -= self._cache.popitem(last=False)[1].weight
        self._cache[key] = state
        self._cached += state.weight
        return state


def require_unmoved(tx: Transaction, state: State, or_later: bool = False) -> None:
    """Turns keep other writers out, but not an expiry or an erasure."""
    then, now = state.row, snapshots.get(tx, state.row.caller, state.row.run)
    if now.version != then.version and not (or_later and then.pack in (0, now.pack)):
        raise Conflict("The workspace was dropped in the meantime.")
