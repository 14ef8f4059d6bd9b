"""Each run's line of writers, and what they are adding, for servers that share a store.

Every write here needs its caller's lock.
"""

from sqlalchemy import BigInteger, Text, bindparam, delete, func, insert, select, update

from gatecell.errors import Unavailable
from gatecell.store.statements import Upsert
from gatecell.store.tables import tallies, turns, workspaces
from gatecell.store.transaction import Transaction

_CALLER, _RUN, _TURN = (bindparam(name, type_=Text) for name in ("caller", "run", "turn"))
_LINE = (turns.c.caller == _CALLER) & (turns.c.run == _RUN)
_THIS = turns.c.id == _TURN
_LAST = select(func.max(turns.c.place)).where(_LINE)
_FIRST = select(turns.c.id).where(_LINE).order_by(turns.c.place).limit(1)
_JOIN, _LEAVE = insert(turns), delete(turns).where(_THIS)
_CLAIMED = select(turns.c.claimed).where(_THIS)
_CLAIM = update(turns).where(_THIS).values(claimed=bindparam("size", type_=BigInteger))
_TALLY = select(tallies.c.size).where(tallies.c.caller == _CALLER)
_PUT_TALLY = Upsert(tallies)
_SUMS = (
    select(func.sum(workspaces.c.stored + workspaces.c.recorded)).where(
        workspaces.c.caller == _CALLER
    ),
    select(func.sum(turns.c.claimed)).where(turns.c.caller == _CALLER),
)


class TurnLost(Unavailable):
    def __init__(self) -> None:
        super().__init__("The server lost touch with its store, and with it the run's turn.", 1.0)


def join(tx: Transaction, caller: str, run: str, turn: str) -> bool:
    """Says whether the line was empty."""
    (last,) = tx.one(_LAST, caller=caller, run=run)
    where = {"caller": caller, "run": run, "place": (last or 0) + 1}
    tx.execute(_JOIN, {"id": turn, "server": tx.server, "claimed": 0, **where})
    return last is None


def leave(tx: Transaction, turn: str) -> None:
    tx.execute(_LEAVE, {"turn": turn})


def first(tx: Transaction, caller: str, run: str) -> str | None:
    found = tx.one(_FIRST, caller=caller, run=run)
    return found[0] if found else None


def require(tx: Transaction, turn: str) -> int:
    """What the turn has claimed. Raises TurnLost if its row went with its server's lease."""
    if (found := tx.one(_CLAIMED, turn=turn)) is None:
        raise TurnLost
    return int(found[0])


def claim(tx: Transaction, turn: str, size: int) -> None:
    tx.execute(_CLAIM, {"turn": turn, "size": size})


def tally(tx: Transaction, caller: str) -> int | None:
    """At least `total`, and quick to read."""
    found = tx.one(_TALLY, caller=caller)
    return found[0] if found else None


def put_tally(tx: Transaction, caller: str, size: int) -> None:
    tx.execute(_PUT_TALLY, {"caller": caller, "size": size})


def total(tx: Transaction, caller: str) -> int:
    """What a caller stores, and has claimed room for."""
    return sum(int(tx.one(statement, caller=caller)[0] or 0) for statement in _SUMS)
