"""Runs an allowed call in its cell, with the rights that last only as long as the tool does."""

import dataclasses
from functools import partial
from typing import Any

import structlog

from gatecell.calls import files, records, results, wrapped
from gatecell.calls.ending import plain
from gatecell.calls.feed import Feed
from gatecell.calls.live import LiveCall, Stopped
from gatecell.calls.orphans import CUT_OFF
from gatecell.calls.parts import Parts
from gatecell.calls.programs import job_for
from gatecell.calls.screening import LiveOutput, screen
from gatecell.calls.tokens import CallToken, revoke
from gatecell.cells import FILES, PROXY_URL
from gatecell.cells.cell import OnOutput
from gatecell.egress.session import Session
from gatecell.gate.decision import Passed
from gatecell.outcomes import ALLOWED, Outcome
from gatecell.store.audit import chain
from gatecell.store.calls import CallRow
from gatecell.store.locks import OWN_CHAIN
from gatecell.store.transaction import Transaction
from gatecell.telemetry.timeline import Phase
from gatecell.v1.calls_pb2 import CallResult, EgressRefusal

_log = structlog.get_logger()
OUTSIDE_EFFECTS = "It had sent requests by then, so outside effects may have happened."


async def run(parts: Parts, call: LiveCall, row: CallRow, feed: Feed | None) -> CallResult:
    passed, cell = call.passed, call.cell
    assert passed is not None
    assert cell is not None
    call.timeline.enter(Phase.LOAD)
    if unstarted := await files.load(parts, call, passed, cell):
        return unstarted
    job = dataclasses.replace(job_for(passed), returns=files.wanted(call, passed))
    screened = LiveOutput(parts, row, passed, feed) if feed else None
    on_output: OnOutput | None = screened.add if screened else None
    session, token, live = None, None, on_output
    if wanted := passed.tool.spec.token:
        token = await CallToken.mint(parts.store, row, passed, wanted.audience)
        job = dataclasses.replace(job, env={"GATECELL_TOKEN": token.text})
        live = token.masking(on_output) if on_output else None
    if passed.tool.spec.egress is not None:
        record = partial(_record_request, parts, call, row, passed)
        session = parts.broker.open(passed.grant, passed.tool.spec.egress_limits, record)
        env, trust = session.environment(PROXY_URL, FILES)
        job = dataclasses.replace(job, env={**job.env, **env}, files=trust, proxy=session.serve)

    try:
        if unstarted := await wrapped.confirm(parts, call, row, job):
            return unstarted
        if not parts.store.site.is_held:
            return plain(Outcome.INTERRUPTED, CUT_OFF)
        call.timeline.enter(Phase.RUN)
        call.tool_is_running = True
        ending = await cell.run(job, live)
    finally:
        call.tool_is_running = False
        if session:
            session.close()

    call.timeline.enter(Phase.SCREEN)
    if token:
        await revoke(parts.store, row)
        ending = token.finish(ending, on_output)
    if screened:
        screened.finish()
    if ending.fault:
        _log.error("cell broke", call=call.id, cell=cell.id, cause=ending.fault)
    result = results.from_ending(passed, ending, call.stopped)
    result.cell_id = cell.id
    if session:
        _add_egress(result, session, cut_off=ending.exit_code is None or bool(ending.limit))
    await files.collect(parts, call, ending, result)
    call.seen = await screen(passed, result)
    return result


async def _record_request(
    parts: Parts, call: LiveCall, row: CallRow, passed: Passed, event: dict[str, Any]
) -> None:
    """A request is sent only once this has returned."""
    details = records.of_request(passed, event)
    decision = details.pop("decision")

    def work(tx: Transaction) -> None:
        # The store refuses a lapsed lease, but by now the server may hold a new one.
        if decision == ALLOWED and call.stopped:
            raise call.stopped
        chain.append(tx, chain.Kind.EGRESS, row.about, decision, **details)

    await parts.store.write(work, OWN_CHAIN)
    if decision == ALLOWED and not parts.store.site.is_held:  # It froze while it waited for that.
        raise Stopped(Outcome.INTERRUPTED, CUT_OFF)


def _add_egress(result: CallResult, session: Session, cut_off: bool) -> None:
    result.requests_sent = session.requests_sent
    result.egress_refusals.extend(
        EgressRefusal(
            request=refusal.request,
            reason=refusal.reason.value,
            message=refusal.message,
            by_policy=refusal.reason.is_policy,
        )
        for refusal in session.refusals
    )
    if cut_off and session.requests_sent:
        result.message += f" {OUTSIDE_EFFECTS}"
