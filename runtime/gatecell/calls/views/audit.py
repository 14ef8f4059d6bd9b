"""The audit log, for admins."""

import json
import re
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from gatecell.calls import ids
from gatecell.calls.live import require_label
from gatecell.calls.parts import Parts
from gatecell.calls.views.pacing import Pace
from gatecell.credentials.keys import Principal, Role
from gatecell.errors import Forbidden, NotFound
from gatecell.store.audit.export import details
from gatecell.store.audit.reading import Filter, Record
from gatecell.store.transaction import Transaction
from gatecell.store.views import records, runs
from gatecell.units import KIB, MINUTE

_LISTED = 4 * KIB
"""How much of a payload a list reads."""
_SERVER_CLOCKS = MINUTE
"""A call's id has the time of its server, and a record that of the database."""


@dataclass
class Found:
    records: list[Record]
    """Newest first. Each has `details`: the fields at the start of its payload."""
    before: int | None
    """Where to go on. None if the search reached the start."""
    reached: float | None
    """The time back to which the log has then been searched."""


def require_admin(who: Principal) -> None:
    if who.role is not Role.ADMIN:
        raise Forbidden(f"This needs a key with the role admin; this one has {who.role}.")


async def search(
    parts: Parts, who: Principal, only: Filter, most: int, text: str = "", before: int | None = None
) -> Found:
    """May return fewer than `most` and still have more to read."""
    require_admin(who)
    wanted = {name: value for name, value in vars(only).items() if value is not None}
    wanted |= {**_spellings(require_label("The text", text)), "longest": _LISTED}
    pace = Pace(parts.store)
    floor, end, run = await pace.read(lambda tx: _bounds(tx, only))
    wanted = ({"run": run} if run else {}) | wanted

    def step(at: int, size: int, left: int, tx: Transaction) -> tuple[list[Record], int | None]:
        return records.stretch(tx, wanted, floor, at, size, left)

    page = await pace.gather(step, min(end, before or end), most)
    for record in page.found:
        record["details"] = _start_of(record["payload"])
    more = page.more
    reached = None if more is None else await pace.read(lambda tx: records.time_at(tx, more))
    return Found(page.found, more, reached)


async def record(parts: Parts, who: Principal, number: int) -> Record:
    require_admin(who)
    found = await parts.store.read(lambda tx: records.get(tx, number))
    if found is None:
        raise NotFound("There is no such record. Retention may have removed it.")
    return found | {"details": details(found)}


def _bounds(tx: Transaction, only: Filter) -> tuple[int, int, str | None]:
    """The ids between which matches lie, and the run that they belong to if a call implies one."""
    since, until, run = [only.since], [only.until], None
    if only.call:
        if not ids.is_call_id(only.call):
            return 0, 0, None
        run, ended = runs.place_of(tx, only.call)
        since.append(ids.arrival(only.call) - _SERVER_CLOCKS)
        until.append(ended)
    starts = [records.first_at(tx, t - records.CLOCK_SLACK) for t in since if t is not None]
    ends = [records.first_at(tx, t + records.CLOCK_SLACK) for t in until if t is not None]
    return max([0, *starts]), min([records.end(tx), *ends]), run


def _spellings(text: str) -> dict[str, str]:
    """Patterns for a text as it stands in a payload, and inside the JSON of the arguments there."""
    once = json.dumps(text, ensure_ascii=False)[1:-1]
    twice = json.dumps(once, ensure_ascii=False)[1:-1]
    forms = {"text": once} if once == twice else {"text": once, "quoted": twice}
    return {name: re.sub("[%_/]", r"/\g<0>", form) for name, form in forms.items() if form}


def _start_of(payload: str | None) -> dict[str, Any]:
    try:
        return {**from_json(payload or "{}", allow_partial="trailing-strings")}
    except (ValueError, TypeError):
        return {"message": "This record is damaged. Run `gatecell audit verify`."}
