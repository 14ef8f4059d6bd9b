"""What was refused in each run."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from pydantic_core import from_json
from sqlalchemy import or_, select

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
    groups = (audit.c.caller, audit.c.run, audit.c.tool, audit.c.outcome)
    refused = or_(
        *((audit.c.outcome == str(o)) & (audit.c.kind == str(k)) for o, k in _REFUSED.items())
    )
    statement = (
        select(*groups, audit.c.time, audit.c.payload)
        .where(refused, *only.conditions())
        .order_by(*(column.nulls_first() for column in groups), audit.c.id)
    )
    for group, rows in groupby(tx.execute(statement), lambda row: row[:4]):
        tallies: dict[str | None, tuple[int, str | None, float]] = {}
        for row in rows:
            details = from_json(row["payload"] or "{}")
            guardrail = details.get("guardrail")
            count = tallies[guardrail][0] if guardrail in tallies else 0
            tallies[guardrail] = count + 1, details.get("message"), row["time"]
        for guardrail in sorted(tallies, key=lambda name: name or ""):
            yield Tally._make((*group, guardrail, *tallies[guardrail]))
