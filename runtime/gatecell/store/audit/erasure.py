"""Erases all that the store holds of one subject, and leaves the chain checkable.

A subject belongs to runs, so whole runs are erased, with what they did before they were given it.
A run's own row goes last: an erasure that was cut short is finished by starting it again.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from sqlalchemy import Text, bindparam, delete, func, null, select, union, update

from gatecell.errors import Conflict
from gatecell.store import snapshots
from gatecell.store.audit import seals
from gatecell.store.audit.chain import Kind
from gatecell.store.audit.reading import take
from gatecell.store.database import Store
from gatecell.store.retention import BATCH_BYTES, BATCH_ROWS, DELETE_CALL
from gatecell.store.tables import audit, calls, runs
from gatecell.store.transaction import Transaction

Signer = Callable[[Transaction], Ed25519PrivateKey]
_PAUSE = 0.01
"""Between batches; longer than a server waits before it tries the lock again."""

_CALLER, _RUN, _SUBJECT = (bindparam(name, type_=Text) for name in ("caller", "run", "subject"))
_RUNS = union(
    select(runs.c.caller, runs.c.id).where(runs.c.subject == _SUBJECT),
    select(audit.c.caller, audit.c.run).where(audit.c.subject == _SUBJECT),
)
_OPEN = select(calls.c.caller, calls.c.run, calls.c.id).where(calls.c.ended.is_(None))
_RECORDS = (
    select(audit.c.id, audit.c.chain, audit.c.seq, func.length(audit.c.payload))
    .where(audit.c.caller == _CALLER, audit.c.run == _RUN, audit.c.id > bindparam("after"))
    .where(audit.c.payload.is_not(None))
    .order_by(audit.c.id)
)
_BLANK = (
    update(audit)
    .where(audit.c.id == bindparam("record"))
    .values(subject=null(), salt=null(), payload=null())
)
_CALLS = select(calls.c.id, func.length(calls.c.result)).where(
    calls.c.caller == _CALLER, calls.c.run == _RUN
)
_DELETE_RUN = delete(runs).where(runs.c.caller == _CALLER, runs.c.id == _RUN)


@dataclass
class Erased:
    runs: set[tuple[str, str]] = field(default_factory=set)
    """Caller and id of each."""
    records: int = 0
    calls: int = 0
    packs: set[int] = field(default_factory=set)
    """The workspace content that only these runs used, which is kept outside the database."""


async def erase(store: Store, key: Signer, subject: str) -> Erased:
    """Raises Conflict if one of the subject's calls has not ended. `compact` must follow."""
    erased = Erased()
    done: set[tuple[str, str]] = set()
    while True:  # A run may be forked before its turn comes.
        with store.reading() as tx:
            theirs = {(caller, run) for caller, run in tx.all(_RUNS, subject=subject)}
            packs = snapshots.packs_in_use(tx)
        if not theirs or theirs == done:
            erased.packs -= packs
            return erased
        erased.runs |= theirs
        erased.packs |= packs
        await _erase_runs(store, key, theirs, erased)
        done = theirs


async def _erase_runs(
    store: Store, key: Signer, theirs: set[tuple[str, str]], erased: Erased
) -> None:
    for caller, run in sorted(theirs):
        after: int | None = 0
        while after is not None:
            work = partial(_erase_some, key, theirs, {"caller": caller, "run": run}, after)
            after, records, ended = await store.write(work)
            erased.records += records
            erased.calls += ended
            await asyncio.sleep(_PAUSE)


def _erase_some(
    key: Signer,
    theirs: set[tuple[str, str]],
    run: dict[str, str],
    after: int,
    tx: Transaction,
) -> tuple[int | None, int, int]:
    """Returns where to go on (None when the run is gone), and how many records and calls went."""
    for caller, run_id, call in tx.all(_OPEN):
        if (caller, run_id) in theirs:
            raise Conflict(
                f"Call {call} of this subject has not ended. Wait for it, or stop the run"
                f" {run_id!r} of the caller {caller!r}; then erase again."
            )
    records, more = take(tx.execute(_RECORDS, {**run, "after": after}), BATCH_ROWS, BATCH_BYTES)
    for name in dict.fromkeys(record["chain"] for record in records):
        numbers = [record["seq"] for record in records if record["chain"] == name]
        seals.append(tx.on(name), key(tx), Kind.ERASURE, erased=numbers)
    after = records[-1]["id"] if records else after
    for record in records:
        tx.execute(_BLANK, {"record": record["id"]})
    ended, more_calls = take(tx.execute(_CALLS, run), BATCH_ROWS, BATCH_BYTES)
    for call in ended:
        tx.execute(DELETE_CALL, {"id": call["id"]})
    if more or more_calls:
        return after, len(records), len(ended)
    snapshots.forget(tx, **run)
    tx.execute(_DELETE_RUN, run)
    return None, len(records), len(ended)
