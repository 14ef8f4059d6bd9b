"""Rewrites the store's files so that they hold only what its tables hold.

SQLite zeroes a row that is deleted, but not the copies that it left in the unused parts of pages
when it moved that row, nor earlier versions of pages in the write-ahead log.
"""

import time

from sqlalchemy import text

from gatecell.errors import Conflict
from gatecell.store.database import Store
from gatecell.store.tables import metadata
from gatecell.store.transaction import Transaction

_PATIENCE = 30.0


def compact(store: Store) -> None:
    """Other processes wait while the data is copied; on SQLite only their writes do."""
    with store.reading() as tx:
        tx.all(text("COMMIT"))  # None of this can be done inside a transaction.
        if store.shared:
            # While this waits for a reader's lock, all writers wait behind it.
            tx.all(text("SET lock_timeout = '2s'"))
            # PostgreSQL's own log and its backups keep what they hold until they expire.
            tx.all(text(f"VACUUM FULL {', '.join(metadata.tables)}"))
            return
        tx.one(text("VACUUM"))
        patience = tx.one(text("PRAGMA busy_timeout"))[0]
        # Writers wait for as long as the cutting of the log waits for readers.
        tx.one(text("PRAGMA busy_timeout = 50"))
        try:
            _empty_the_log(tx)
        finally:
            tx.one(text(f"PRAGMA busy_timeout = {patience}"))


def _empty_the_log(tx: Transaction) -> None:
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        tx.one(text("PRAGMA wal_checkpoint(PASSIVE)"))
        if not tx.one(text("PRAGMA wal_checkpoint(TRUNCATE)"))[0]:
            return
        time.sleep(0.1)
    raise Conflict(
        "Another process is reading the store, which keeps old pages in its write-ahead log."
        " Run `gatecell audit compact` when it has finished."
    )
