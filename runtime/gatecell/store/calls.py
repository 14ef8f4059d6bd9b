"""Call rows, and the states that a call moves through."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import bindparam, insert, select, update

from gatecell.errors import Conflict, NotFound
from gatecell.store.audit.chain import About
from gatecell.store.tables import calls
from gatecell.store.transaction import Transaction


class State(StrEnum):
    WAITING = "waiting"
    """For a person."""
    APPROVED = "approved"
    """And not started, so it survives a restart."""
    RUNNING = "running"
    """The tool may have started, so after a crash it can only end."""
    ENDED = "ended"


MOVES = {
    State.WAITING: {State.WAITING, State.APPROVED, State.ENDED},
    State.APPROVED: {State.WAITING, State.RUNNING, State.ENDED},
    State.RUNNING: {State.ENDED},
    State.ENDED: set(),
}


@dataclass
class CallRow:
    id: str
    caller: str
    run: str | None
    subject: str | None
    tool: str
    state: State
    server: str
    preview: str
    idempotency: str | None = None
    """A digest of caller, run and idempotency key."""
    request: str | None = None
    """A digest of what was asked under that key."""
    held: float = 0.0
    """Seconds of the time budgets that are set aside for this call."""
    outcome: str | None = None
    ended: float | None = None
    result: bytes | None = None
    stopping: str | None = None
    """Asks the server that runs it to cancel it, with this message."""
    revoked: float | None = None
    """When its tool ended, if it had a token that other servers may be asked about."""

    @property
    def about(self) -> About:
        return About(self.caller, self.run, self.id, self.tool, self.subject)


class UnderWay(NamedTuple):
    """A call that is approved or running, and so is some server's business."""

    id: str
    state: str
    server: str
    stopping: str | None


_SELECT = select(*(calls.c[field.name] for field in fields(CallRow)))
_INSERT = insert(calls)
_BY_ID = _SELECT.where(calls.c.id == bindparam("id"))
_BY_KEY = _SELECT.where(calls.c.idempotency == bindparam("idempotency"))
_OPEN = _SELECT.where(calls.c.ended.is_(None))
_RECENT = (
    select(calls.c.id, calls.c.tool, calls.c.preview, calls.c.outcome)
    .where(calls.c.caller == bindparam("caller"), calls.c.run == bindparam("run"))
    .where(calls.c.id < bindparam("id"))
    .order_by(calls.c.id.desc())
    .limit(10)
)
_UNDER_WAY = select(calls.c.id, calls.c.state, calls.c.server, calls.c.stopping).where(
    calls.c.ended.is_(None), calls.c.state != State.WAITING.value
)
_THIS = calls.c.id == bindparam("call")
_HAND_TO = update(calls).where(_THIS).values(server=bindparam("server"))
_ASK_TO_STOP = update(calls).where(_THIS).values(stopping=bindparam("message"))
_REVOKE = update(calls).where(_THIS).values(revoked=bindparam("now"))
_CHANGING = ("state", "server", "preview", "held", "outcome", "ended", "result")
_MOVE = (
    update(calls)
    .where(_THIS, calls.c.state == bindparam("was"))
    .values({name: bindparam(name) for name in _CHANGING})
)


def add(tx: Transaction, row: CallRow) -> None:
    tx.execute(_INSERT, vars(row))


def move(tx: Transaction, row: CallRow, to: State) -> None:
    """Saves the row in a new state, if it is still in the state in which it was read."""
    was = row.state
    values = {**vars(row), "call": row.id, "was": was, "state": to}
    if to not in MOVES[was] or not tx.execute(_MOVE, values).rowcount:
        raise Conflict(f"Call {row.id} cannot go from {was} to {to}.")
    row.state = to


def get(tx: Transaction, call: str) -> CallRow | None:
    found = tx.one(_BY_ID, id=call)
    return CallRow(*found) if found else None


def require(
    tx: Transaction, call: str, visible: Callable[[CallRow], bool] | None = None
) -> CallRow:
    """A call that the asker may not see is reported like one that does not exist."""
    row = get(tx, call)
    if row is None or (visible and not visible(row)):
        raise NotFound("There is no such call.")
    return row


def with_key(tx: Transaction, idempotency: str) -> CallRow | None:
    found = tx.one(_BY_KEY, idempotency=idempotency)
    return CallRow(*found) if found else None


def unended(tx: Transaction) -> list[CallRow]:
    return [CallRow(*found) for found in tx.all(_OPEN)]


def under_way(tx: Transaction) -> list[UnderWay]:
    return [UnderWay(*found) for found in tx.all(_UNDER_WAY)]


def take_over(tx: Transaction, call: str) -> None:
    """Makes this the server that is to start an approved call."""
    tx.execute(_HAND_TO, {"call": call, "server": tx.server})


def ask_to_stop(tx: Transaction, call: str, message: str) -> None:
    tx.execute(_ASK_TO_STOP, {"call": call, "message": message})


def revoke_token(tx: Transaction, call: str) -> None:
    tx.execute(_REVOKE, {"call": call, "now": tx.now})


def before(tx: Transaction, row: CallRow) -> list[tuple[str, str, str, str | None]]:
    """Id, tool, preview and outcome of the run's last calls before this one, oldest first."""
    return tx.all(_RECENT, caller=row.caller, run=row.run, id=row.id)[::-1]
