"""The state of runs and callers, kept as JSON text whose meaning belongs to the gate."""

from sqlalchemy import bindparam, or_, select

from gatecell.store.statements import Upsert
from gatecell.store.tables import callers, runs
from gatecell.store.transaction import Transaction

_GET_RUN = select(runs.c.state).where(
    runs.c.caller == bindparam("caller"), runs.c.id == bindparam("id")
)
_PUT_RUN = Upsert(runs)
_LATEST = (
    select(runs.c.caller, runs.c.state)
    .where(or_(bindparam("caller") == "", runs.c.caller == bindparam("caller")))
    .order_by(runs.c.used.desc())
    .limit(200)
)
_GET_CALLER = select(callers.c.state).where(callers.c.name == bindparam("name"))
_PUT_CALLER = Upsert(callers)


def get_run(tx: Transaction, caller: str, run: str) -> str | None:
    found = tx.one(_GET_RUN, caller=caller, id=run)
    return found[0] if found else None


def put_run(tx: Transaction, caller: str, run: str, subject: str | None, state: str) -> None:
    tx.execute(
        _PUT_RUN, {"caller": caller, "id": run, "subject": subject, "used": tx.now, "state": state}
    )


def latest_runs(tx: Transaction, caller: str) -> list[tuple[str, str]]:
    """Caller and state of the runs that were used last; of all callers if `caller` is empty."""
    return tx.all(_LATEST, caller=caller)


def get_caller(tx: Transaction, name: str) -> str | None:
    found = tx.one(_GET_CALLER, name=name)
    return found[0] if found else None


def put_caller(tx: Transaction, name: str, state: str) -> None:
    tx.execute(_PUT_CALLER, {"name": name, "state": state})
