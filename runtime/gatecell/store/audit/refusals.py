"""What was refused in each run, counted by the database."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import func, or_, select

from gatecell.outcomes import Outcome
from gatecell.store.audit.chain import Kind
from gatecell.store.audit.reading import Filter
from gatecell.store.tables import audit
from gatecell.store.transaction import Transaction

_REFUSED = {
    Outcome.BLOCKED: Kind.DECISION,
    Outcome.INVALID: Kind.DECISION,
    Outcome.OVER_BUDGET: Kind.DECISION,
    Outcome.DENIED: Kind.RESULT,
}
"""The one record of such a call that is counted."""


class Tally(NamedTuple):
    caller: str
    run: str | None
    tool: str
    outcome: str
    guardrail: str | None
    calls: int
    message: str | None
    """The latest."""
    last: float


def by_run(tx: Transaction, only: Filter) -> Iterator[Tally]:
    """Ordered by caller and run."""
    guardrail, message = (
        func.json_extract(audit.c.payload, f"$.{name}").label(name)
        for name in ("guardrail", "message")
    )
    groups = (audit.c.caller, audit.c.run, audit.c.tool, audit.c.outcome, guardrail)
    refused = or_(
        *((audit.c.outcome == str(o)) & (audit.c.kind == str(k)) for o, k in _REFUSED.items())
    )
    # SQLite takes a bare column from the row that holds the maximum.
    statement = (
        select(*groups, func.count(), message, func.max(audit.c.time))
        .where(refused, *only.conditions())
        .group_by(*groups)
        .order_by(*groups)
    )
    return (Tally(*row) for row in tx.execute(statement))
