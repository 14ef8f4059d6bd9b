"""Runs by their last use, and the calls of one run without their results."""

from typing import NamedTuple

from sqlalchemy import bindparam, select, tuple_

from gatecell.store.tables import calls, runs
from gatecell.store.transaction import Transaction


class Used(NamedTuple):
    """A run, and with that a place in the list of runs."""

    used: float
    caller: str
    id: str
    subject: str | None = None


class Step(NamedTuple):
    id: str
    tool: str
    preview: str
    state: str
    outcome: str | None
    ended: float | None


_ORDER = ("used", "caller", "id")
_USED = (
    select(*(runs.c[name] for name in Used._fields))
    .where(runs.c.used <= bindparam("used"))
    .where(tuple_(*(runs.c[name] for name in _ORDER)) < tuple_(*map(bindparam, _ORDER)))
    .order_by(*(runs.c[name].desc() for name in _ORDER))
    .limit(bindparam("size"))
)
_STEPS = (
    select(*(calls.c[name] for name in Step._fields))
    .where(calls.c.caller == bindparam("caller"), calls.c.run == bindparam("run"))
    .where(calls.c.id < bindparam("before"))
    .order_by(calls.c.id.desc())
    .limit(bindparam("size"))
)
_PLACE = select(calls.c.run, calls.c.ended).where(calls.c.id == bindparam("id"))


def used_before(tx: Transaction, place: Used, size: int) -> list[Used]:
    return [Used(*row) for row in tx.all(_USED, **place._asdict(), size=size)]


def steps(tx: Transaction, caller: str, run: str, before: str, size: int) -> list[Step]:
    """Newest first."""
    return [Step(*row) for row in tx.all(_STEPS, caller=caller, run=run, before=before, size=size)]


def place_of(tx: Transaction, call: str) -> tuple[str | None, float | None]:
    """A call's run and the time of its end, as far as the store still knows them."""
    run, ended = tx.one(_PLACE, id=call) or (None, None)
    return run, ended
