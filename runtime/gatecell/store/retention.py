"""Removes what is past its time, oldest first, one small batch to a transaction."""

from itertools import takewhile

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from sqlalchemy import bindparam, delete, func, select

from gatecell.store.audit import seals
from gatecell.store.audit.chain import Kind
from gatecell.store.audit.reading import take
from gatecell.store.tables import audit, calls
from gatecell.store.transaction import Transaction

BATCH_ROWS, BATCH_BYTES = 500, 1_000_000
"""Calls wait while a batch is written, and deleted content is overwritten, so both are bounded."""

DELETE_CALL = delete(calls).where(calls.c.id == bindparam("id"))
_OURS = audit.c.chain == bindparam("chain")
_OLDEST_RECORDS = (
    select(audit.c.seq, audit.c.hash, audit.c.time, func.length(audit.c.payload))
    .where(_OURS)
    .order_by(audit.c.seq)
)
_DELETE_RECORDS = delete(audit).where(_OURS, audit.c.seq <= bindparam("seq"))
# Ids sort by age, so the calls that are due are found without an index on `ended`.
_OLDEST_CALLS = (
    select(calls.c.id, calls.c.ended, func.length(calls.c.result))
    .where(calls.c.ended.is_not(None))
    .order_by(calls.c.id)
)


def remove_records(tx: Transaction, key: Ed25519PrivateKey, before: float) -> int:
    """Removes records from the start of the chain, and seals where it now starts."""
    oldest, _ = take(tx.execute(_OLDEST_RECORDS, {"chain": tx.server}), BATCH_ROWS, BATCH_BYTES)
    due = list(takewhile(lambda record: record["time"] < before, oldest))
    if due:
        seq = due[-1]["seq"]
        seals.append(tx, key, Kind.RETENTION, removed=(seq, due[-1]["hash"]))
        tx.execute(_DELETE_RECORDS, {"chain": tx.server, "seq": seq})
    return len(due)


def remove_calls(tx: Transaction, before: float) -> int:
    """Removes ended calls, with their output and idempotency keys."""
    oldest, _ = take(tx.execute(_OLDEST_CALLS), BATCH_ROWS, BATCH_BYTES)
    due = [call["id"] for call in oldest if call["ended"] < before]
    for call in due:
        tx.execute(DELETE_CALL, {"id": call})
    return len(due)
