"""Copies a store's rows to another, of either kind, and amends a copy before it is used."""

import hashlib
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import Insert, Table, bindparam, delete, func, insert, null, select, update

from gatecell.errors import Conflict, GatecellError
from gatecell.store import tables
from gatecell.store.calls import State
from gatecell.store.transaction import StoreError, Transaction

# Of these, `sealed` is copied in the clear, and the others are about servers that are running.
_LEFT = (tables.turns, tables.tallies, tables.rates, tables.sessions, tables.sealed)
_COPIED = [table for table in tables.metadata.sorted_tables if table not in _LEFT]
_NEXT_RECORD = select(
    func.setval(func.pg_get_serial_sequence("audit", "id"), func.max(tables.audit.c.id))
)
_VACATE = update(tables.servers).values(lease=null(), expires=0)
_calls = tables.calls
_UNENDED = _calls.c.ended.is_(None)
_TAKE_OVER = update(_calls).where(_UNENDED).values(server=bindparam("seat"))
_MAY_HAVE_RUN = (
    update(_calls)
    .where(_UNENDED)
    .values(state=State.RUNNING.value, outcome=null(), result=null())
    .returning(_calls.c.id)
)


def copy_file(database: Path, to: Path) -> None:
    """Of a SQLite store in any format, with what its write-ahead log holds. It is only read."""
    try:
        with (
            closing(sqlite3.connect(f"{database.absolute().as_uri()}?mode=ro", uri=True)) as source,
            closing(sqlite3.connect(to)) as copy,
        ):
            source.backup(copy)
    except sqlite3.Error as error:
        raise StoreError(error) from error


def require_empty(tx: Transaction) -> None:
    for table in _COPIED:
        if table is not tables.identity and tx.one(select(table).limit(1)):
            raise Conflict(
                f"The target store is not empty: its table `{table.name}` has rows. Use a new"
                " database or state folder, and start no server on it first."
            )


def copy_rows(source: Transaction, target: Transaction, shared: bool) -> dict[str, int]:
    """Reads back each table, and returns how many rows it has. `shared` is of the target."""
    require_empty(target)
    target.execute(delete(tables.identity))
    counts = {}
    for table in _COPIED:
        add, sent = _insert(table), _Sum()
        for row in source.execute(select(table)):
            target.execute(add, dict(zip(table.c.keys(), row, strict=True)))
            sent.add([row])
        arrived = _Sum()
        arrived.add(target.execute(select(table)))
        if vars(arrived) != vars(sent):
            raise GatecellError(
                f"The table `{table.name}` does not read back as it was written ({arrived.rows}"
                f" rows for {sent.rows}). The target is still empty."
            )
        counts[table.name] = sent.rows
    if shared:
        target.all(_NEXT_RECORD)
    return counts


def count_rows(tx: Transaction) -> dict[str, int]:
    return {table.name: tx.one(select(func.count()).select_from(table))[0] for table in _COPIED}


def vacate(tx: Transaction) -> None:
    """No server is at work on a copy. The first to come finds all open calls to be its own."""
    for statement in (_VACATE, delete(tables.turns), delete(tables.sessions)):
        tx.execute(statement)
    tx.execute(_TAKE_OVER, {"seat": tx.site.deployment})


def assume_started(tx: Transaction) -> list[str]:
    """Makes each open call one whose tool may have started, so that it can only end."""
    tx.execute(delete(tables.approvals))
    return sorted(call for (call,) in tx.all(_MAY_HAVE_RUN))


def _insert(table: Table) -> Insert:
    return insert(table).values({column: bindparam(column.name) for column in table.c}).inline()


class _Sum:
    """The same for the same rows in any order, since two databases sort text differently."""

    def __init__(self) -> None:
        self.rows = self.digest = 0

    def add(self, rows: Iterable[Any]) -> None:
        for row in rows:
            self.rows += 1
            self.digest += int.from_bytes(hashlib.sha256(repr(tuple(row)).encode()).digest())
