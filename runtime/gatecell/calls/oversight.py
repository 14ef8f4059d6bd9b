"""What people can do: review calls, extend runs, and stop runs and callers."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress

from gatecell.calls import approval, marks, runs
from gatecell.calls import standing as stored
from gatecell.calls.board import APPROVALS
from gatecell.calls.conductor import Conductor
from gatecell.calls.ending import result_of
from gatecell.calls.live import require_label
from gatecell.calls.model_form import excerpt
from gatecell.calls.parts import Parts
from gatecell.config.oversight import Approver
from gatecell.credentials.keys import Principal, Role
from gatecell.errors import BadRequest, Conflict, Forbidden, NotFound
from gatecell.gate import budgets, taint
from gatecell.gate.state import METERS, Standing
from gatecell.outcomes import Outcome
from gatecell.store import approvals, calls
from gatecell.store.audit import chain
from gatecell.store.calls import CallRow, State
from gatecell.store.runs import get_caller, latest_runs
from gatecell.store.transaction import Transaction
from gatecell.v1 import oversight_pb2 as pb
from gatecell.v1.calls_pb2 import CallResult, Run
from gatecell.v1.enums import WIRE_OUTCOME

_UNLIMITED = Approver()
_UNLISTED = Approver(callers=())
_LONGEST_REASON = 2000


class Oversight:
    def __init__(self, parts: Parts, conductor: Conductor) -> None:
        self._parts, self._conductor = parts, conductor

    async def waiting(self, who: Principal) -> list[pb.Approval]:
        every = map(pb.Approval.FromString, await self._parts.store.read(approvals.waiting))
        oversees = self.limits(who).oversees
        visible = [shown for shown in every if oversees(shown.caller, shown.tool)]
        for shown in visible:
            shown.ClearField("grant")  # It is built from the arguments, sensitive ones too.
            shown.ClearField("input_files")
        return visible

    async def show(self, who: Principal, call: str) -> pb.Approval:
        def work(tx: Transaction) -> pb.Approval:
            row = self._visible(tx, who, call)
            waiting = approval.still_waiting(tx, row)
            earlier = calls.before(tx, row)
            shown = pb.Approval.FromString(waiting.shown)
            shown.marks.extend(stored.as_marks(taint.holder(stored.load(tx, row.caller, row.run))))
            for mark in shown.marks:
                # An upload has no call, and a result is not kept for ever.
                with suppress(NotFound):
                    mark.excerpt = excerpt(result_of(calls.require(tx, mark.call_id)))
            shown.arguments, shown.binding = waiting.arguments, waiting.binding
            for call_id, tool, preview, outcome in earlier:
                recent = shown.recent_calls.add(call_id=call_id, tool=tool, preview=preview)
                if outcome:
                    recent.outcome = WIRE_OUTCOME[Outcome(outcome)]
            return shown

        return await self._parts.store.read(work)

    async def watch(self, who: Principal) -> AsyncGenerator[pb.WatchApprovalsResponse]:
        """Ends when the server stops."""
        told: dict[str, pb.Approval] = {}
        with self._parts.board.watching(APPROVALS) as changed:
            while not self._parts.board.closing:
                now = {shown.call_id: shown for shown in await self.waiting(who)}
                for call in told.keys() - now.keys():
                    yield pb.WatchApprovalsResponse(settled=call)
                for call, shown in now.items():
                    if told.get(call) != shown:
                        yield pb.WatchApprovalsResponse(waiting=shown)
                told = now
                await changed()

    async def approve(self, who: Principal, request: pb.ApproveRequest) -> None:
        def work(tx: Transaction) -> CallRow:
            row = self._visible(tx, who, request.call_id)
            return approval.approve(self._parts, tx, row, who.name, request)

        async def approve_and_start() -> CallRow:
            row = await self._change(who, request.call_id, work)
            if row.state == State.APPROVED:
                self._conductor.resume(row)
            return row

        row = await asyncio.shield(approve_and_start())
        if row.state == State.WAITING:
            raise Conflict(
                "The tool or its workspace changed after this call was shown. Look at it again."
            )
        if row.state == State.ENDED:
            message = CallResult.FromString(row.result or b"").message
            raise Conflict(f"The gate now refuses this call, so it ended {row.outcome}. {message}")

    async def deny(self, who: Principal, request: pb.DenyRequest) -> None:
        if len(request.reason) > _LONGEST_REASON:
            raise BadRequest(f"reason is longer than the limit of {_LONGEST_REASON} characters.")

        def work(tx: Transaction) -> CallRow:
            row = self._visible(tx, who, request.call_id)
            return approval.deny(self._parts, tx, row, who.name, request.reason)

        await asyncio.shield(self._change(who, request.call_id, work))

    async def _change(
        self, who: Principal, call: str, work: Callable[[Transaction], CallRow]
    ) -> CallRow:
        row = await self._parts.store.read(lambda tx: self._visible(tx, who, call))
        return await self._conductor.change(work, row.caller)

    async def list_runs(self, who: Principal, caller: str) -> list[Run]:
        found = await self._parts.store.read(
            lambda tx: [
                (owner, stored.read_run(tx, owner, state))
                for owner, state in latest_runs(tx, caller)
            ]
        )
        return [
            runs.describe(self._parts, owner, run)
            for owner, run in found
            if self.limits(who).oversees(owner)
        ]

    async def extend_run(self, who: Principal, request: pb.ExtendRunRequest) -> Run:
        caller = request.caller
        self._require_whole(who, caller)
        source = request.by if request.HasField("by") else self._parts.policy.caller(caller).budget
        by = {meter: runs.require_amount(meter, getattr(source, meter)) for meter in METERS}

        def work(tx: Transaction) -> Run:
            run = stored.existing_run(tx, caller, request.run_id)
            if request.HasField("deadline"):
                run.deadline = tx.now + runs.require_amount("deadline", request.deadline)
            budgets.extend(self._parts.policy.caller(caller), run, by, tx.now)
            details = {"by": who.name, "added": by, "deadline": run.deadline}
            return runs.record(self._parts, tx, caller, run, "extended", **details)

        return await self._parts.store.write(work)

    async def clear_taint(self, who: Principal, request: pb.ClearTaintRequest) -> None:
        self._require_whole(who, request.caller)

        def work(tx: Transaction) -> None:
            standing = self._existing(tx, request.caller, request.run_id)
            marks.clear(tx, request.caller, standing, who.name)

        await self._parts.store.write(work)

    async def stop(self, who: Principal, request: pb.StopRequest) -> int:
        """Returns how many calls it ended."""
        reason = require_label("reason", request.reason, _LONGEST_REASON)
        what = "run" if request.run_id else "caller"
        message = f"An operator stopped this {what}{': ' + reason if reason else '.'}"

        async def stop_and_cancel() -> int:
            rows = await self._set_stopped(who, request.caller, request.run_id, message)
            await asyncio.gather(*(self._conductor.cancel(row, message) for row in rows))
            return len(rows)

        return await asyncio.shield(stop_and_cancel())

    async def resume(self, who: Principal, request: pb.ResumeRequest) -> None:
        await self._set_stopped(who, request.caller, request.run_id, "")

    async def _set_stopped(
        self, who: Principal, caller: str, run: str, message: str
    ) -> list[CallRow]:
        """Returns the calls of that run or caller that have not ended."""

        def work(tx: Transaction) -> list[CallRow]:
            standing = self._existing(tx, caller, run)
            (standing.run or standing.caller).stopped = message
            stored.save(tx, caller, standing)
            about = stored.about(caller, standing.run)
            action = "stopped" if message else "resumed"
            chain.append(tx, chain.Kind.RUN, about, action, by=who.name, message=message)
            return [r for r in calls.unended(tx) if r.caller == caller and run in ("", r.run)]

        return await self._parts.store.write(work)

    def _existing(self, tx: Transaction, caller: str, run: str) -> Standing:
        if run:
            stored.existing_run(tx, caller, run)
        elif caller not in self._parts.policy.config.callers and not get_caller(tx, caller):
            raise NotFound(f"There is no caller {caller!r}.")
        return stored.load(tx, caller, run)

    def _require_whole(self, who: Principal, caller: str) -> None:
        if not self.limits(who).oversees(caller):
            raise Forbidden(f"This key does not oversee the whole of the caller {caller!r}.")

    def limits(self, who: Principal) -> Approver:
        """Once there is a list, an approver not on it sees nothing, so no typo widens a key."""
        config = self._parts.policy.config
        if who.role is Role.ADMIN or "approvers" not in config.model_fields_set:
            return _UNLIMITED
        return config.approvers.get(who.name, _UNLISTED)

    def _visible(self, tx: Transaction, who: Principal, call: str) -> CallRow:
        limits = self.limits(who)
        return calls.require(tx, call, lambda row: limits.oversees(row.caller, row.tool))
