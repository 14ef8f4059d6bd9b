"""Workspaces and their snapshots. What a delta means belongs to `workspace.history`."""

import secrets
from dataclasses import dataclass, fields, replace

from sqlalchemy import Text, bindparam, delete, func, insert, select, update

from gatecell.store import objects
from gatecell.store.statements import Upsert
from gatecell.store.tables import runs, snapshots, workspaces
from gatecell.store.transaction import Transaction


@dataclass(frozen=True)
class WorkspaceRow:
    caller: str
    run: str
    head: int = 0
    """The number of the latest snapshot."""
    version: str = ""
    """Random and new with each snapshot, so it names one even after a rollback or an expiry."""
    pack: int = 0
    """The same for all its snapshots. In a folder, it holds all that the run has stored."""
    stored: int = 0
    """The bytes of content that the run has stored."""
    recorded: int = 0
    """The size of all its deltas together."""
    inherited: str = ""
    """In a folder, the other packs that it names, as a fork does; with spaces between."""
    dropped: float | None = None
    """When its files were dropped, until a call has said so or new files have come."""


_CALLER = bindparam("caller", type_=Text)
_RUN = bindparam("run", type_=Text)
_THIS = (workspaces.c.caller == _CALLER) & (workspaces.c.run == _RUN)
_OF_THIS = (snapshots.c.caller == _CALLER) & (snapshots.c.run == _RUN)
_UP_TO = _OF_THIS & (snapshots.c.number <= bindparam("last"))
_SELECT = select(*(workspaces.c[field.name] for field in fields(WorkspaceRow)))
_GET, _EVERY = _SELECT.where(_THIS), _SELECT.where(workspaces.c.head > 0)
_PUT, _REMOVE = Upsert(workspaces), delete(workspaces).where(_THIS)
_ADD, _REMOVE_ALL = insert(snapshots), delete(snapshots).where(_OF_THIS)
_REWRITE = (
    update(snapshots)
    .where(snapshots.c.caller == bindparam("of"), snapshots.c.run == bindparam("id"))
    .where(snapshots.c.number == bindparam("at"))
    .values(delta=bindparam("new"))
)
_DELTAS = select(snapshots.c.delta).where(_UP_TO).order_by(snapshots.c.number)
_SUMMARIES = select(snapshots.c.summary).where(_UP_TO).order_by(snapshots.c.number)
_COPIED = ("caller", "number", "summary", "delta")
_COPY = insert(snapshots).from_select(
    ["run", *_COPIED],
    select(bindparam("to", type_=Text), *(snapshots.c[name] for name in _COPIED)).where(_UP_TO),
)
_DROP = (
    update(workspaces)
    .where(workspaces.c.caller == bindparam("of"), workspaces.c.run == bindparam("id"))
    .values(
        head=0, version="", pack=0, stored=0, recorded=0, inherited="", dropped=bindparam("now")
    )
)
_PACKS = select(workspaces.c.pack, workspaces.c.inherited).where(workspaces.c.head > 0)
_TOTALS = select(
    workspaces.c.caller, func.sum(workspaces.c.stored + workspaces.c.recorded)
).group_by(workspaces.c.caller)
_IDLE = (
    select(workspaces.c.caller, workspaces.c.run)
    .join(runs, (runs.c.caller == workspaces.c.caller) & (runs.c.id == workspaces.c.run))
    .where(workspaces.c.head > 0, runs.c.used < bindparam("since"))
    .limit(100)
)
_IS_IDLE = _IDLE.where(_THIS)


def get(tx: Transaction, caller: str, run: str) -> WorkspaceRow:
    """A run that never had files has an empty row."""
    return WorkspaceRow(*(tx.one(_GET, caller=caller, run=run) or (caller, run)))


def every(tx: Transaction) -> list[WorkspaceRow]:
    """Those that have snapshots."""
    return [WorkspaceRow(*found) for found in tx.all(_EVERY)]


def relocate(tx: Transaction, row: WorkspaceRow, packs: set[int], in_bucket: bool) -> None:
    """Says where the packs are that a workspace's snapshots name, after they were moved."""
    others = "" if in_bucket else " ".join(map(str, sorted(packs - {row.pack})))
    tx.execute(_PUT, vars(replace(row, inherited=others, stored=row.stored if packs else 0)))
    for pack in packs if in_bucket else ():
        objects.add(tx, row.caller, row.run, pack)


def rewrite(tx: Transaction, row: WorkspaceRow, stored: list[bytes]) -> WorkspaceRow:
    """Replaces all deltas, on a copy that no server uses. Returns the row to go with them."""
    for number, delta in enumerate(stored, 1):
        tx.execute(_REWRITE, {"of": row.caller, "id": row.run, "at": number, "new": delta})
    return replace(row, version=secrets.token_hex(8), recorded=sum(map(len, stored)))


def add(tx: Transaction, row: WorkspaceRow, summary: bytes, delta: bytes) -> None:
    """Saves `row` together with the snapshot that is its head."""
    tx.execute(_PUT, vars(row))
    tx.execute(_ADD, {**vars(row), "number": row.head, "summary": summary, "delta": delta})


def deltas(tx: Transaction, row: WorkspaceRow, last: int) -> list[bytes]:
    return [delta for (delta,) in tx.all(_DELTAS, caller=row.caller, run=row.run, last=last)]


def summaries(tx: Transaction, row: WorkspaceRow, last: int) -> list[bytes]:
    return [found for (found,) in tx.all(_SUMMARIES, caller=row.caller, run=row.run, last=last)]


def copy(tx: Transaction, row: WorkspaceRow, last: int, to: str) -> None:
    tx.execute(_COPY, {"caller": row.caller, "run": row.run, "last": last, "to": to})
    objects.share(tx, row.caller, row.run, to)


def drop(tx: Transaction, caller: str, run: str) -> None:
    """Drops a run's files, and leaves a mark that says so. Collection removes their content."""
    tx.execute(_REMOVE_ALL, {"caller": caller, "run": run})
    tx.execute(_DROP, {"of": caller, "id": run, "now": tx.now})
    objects.let_go(tx, caller, run)


def take_mark(tx: Transaction, caller: str, run: str) -> bool:
    """Whether the run's files were dropped and nobody has been told. It answers yes once."""
    if marked := get(tx, caller, run).dropped is not None:
        tx.execute(_REMOVE, {"caller": caller, "run": run})
    return marked


def forget(tx: Transaction, caller: str, run: str) -> None:
    """As `drop`, and leaves no mark. The next collection removes the content."""
    for statement in (_REMOVE_ALL, _REMOVE):
        tx.execute(statement, {"caller": caller, "run": run})
    objects.discard(tx, caller, run)


def idle(tx: Transaction, since: float) -> list[tuple[str, str]]:
    """Caller and run of some workspaces whose runs were last used before `since`."""
    return [(caller, run) for caller, run in tx.all(_IDLE, since=since)]


def is_idle(tx: Transaction, caller: str, run: str, since: float) -> bool:
    return tx.one(_IS_IDLE, caller=caller, run=run, since=since) is not None


def totals(tx: Transaction) -> dict[str, int]:
    """The bytes of content and deltas that each caller stores."""
    return {caller: int(size) for caller, size in tx.all(_TOTALS)}


def packs_in_use(tx: Transaction) -> set[int]:
    packs = {pack for own, others in tx.all(_PACKS) for pack in (own, *map(int, others.split()))}
    return packs | objects.named(tx)
