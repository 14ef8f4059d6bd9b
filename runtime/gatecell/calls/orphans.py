"""Calls that are on record as running, and that no server is running."""

from collections.abc import Callable
from functools import partial

from gatecell.calls.ending import end, plain
from gatecell.calls.parts import Parts
from gatecell.outcomes import Outcome
from gatecell.store import calls
from gatecell.store.calls import State, UnderWay
from gatecell.store.transaction import Transaction

CUT_OFF = (
    "The server stopped during this call, and does not run it again. No file was changed."
    " If the tool can reach anything, outside effects may have happened."
)


def interrupt(parts: Parts, tx: Transaction, is_orphan: Callable[[UnderWay], bool]) -> None:
    """For a write that runs alone. Each call ends in the chain that it began in."""
    rows = [
        calls.require(tx, call.id)
        for call in calls.under_way(tx)
        if call.state == State.RUNNING and is_orphan(call)
    ]
    for row in rows:
        end(parts, tx.on(row.server), row, plain(Outcome.INTERRUPTED, CUT_OFF))
        tx.after_commit.append(partial(parts.board.announce, row.id))
