"""All that is kept of one call, for admins."""

from contextlib import aclosing, suppress
from dataclasses import dataclass, replace

from gatecell.calls import browsing
from gatecell.calls.ending import result_of
from gatecell.calls.parts import Parts
from gatecell.calls.views import audit
from gatecell.credentials.keys import Principal
from gatecell.errors import NotFound
from gatecell.store import calls
from gatecell.store.audit.chain import Kind
from gatecell.store.audit.reading import Filter, Record
from gatecell.store.calls import CallRow
from gatecell.units import MIB
from gatecell.v1.calls_pb2 import CallResult
from gatecell.v1.workspaces_pb2 import DownloadRequest, WorkspaceName

LARGEST_PICTURE = 8 * MIB
_MOST_RECORDS = 200


@dataclass
class Story:
    row: CallRow
    result: CallResult
    decision: Record | None
    """The gate's last, whole."""
    found: audit.Found


async def story(parts: Parts, who: Principal, call: str) -> Story:
    row = await _row(parts, who, call)
    found = decisions = await _records(parts, who, Filter(call=call), _MOST_RECORDS)
    if found.before:
        decisions = await _records(parts, who, Filter(call=call, kind=Kind.DECISION), 1)
    last = next((r["id"] for r in decisions.records if r["kind"] == Kind.DECISION), None)
    decision = None
    with suppress(NotFound):
        decision = None if last is None else await audit.record(parts, who, last)
    return Story(row, result_of(row), decision, found)


async def artifact(parts: Parts, who: Principal, call: str, number: int) -> bytes:
    """The content of a file that the call made, as it then was."""
    row = await _row(parts, who, call)
    files = result_of(row).files
    if number >= len(files.artifacts) or files.artifacts[number].size > LARGEST_PICTURE:
        raise NotFound("This call made no such picture.")
    made = files.artifacts[number]
    if made.HasField("content"):
        return made.content
    name = WorkspaceName(run_id=row.run or "", caller=row.caller)
    request = DownloadRequest(workspace=name, snapshot=files.snapshot, paths=[made.path])
    async with aclosing(browsing.download(parts, who, request)) as pieces:
        return b"".join([piece.content async for piece in pieces])


async def _records(parts: Parts, who: Principal, only: Filter, most: int) -> audit.Found:
    """Searches to the end, which a call's own times keep near."""
    found = await audit.search(parts, who, only, most)
    while found.before and (left := most - len(found.records)):
        more = await audit.search(parts, who, only, left, before=found.before)
        found = replace(more, records=found.records + more.records)
    return found


async def _row(parts: Parts, who: Principal, call: str) -> CallRow:
    audit.require_admin(who)
    return await parts.store.read(lambda tx: calls.require(tx, call))
