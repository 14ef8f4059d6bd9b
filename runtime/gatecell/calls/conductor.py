"""Takes each call from admission, or from its approval, to a recorded end.

A call is a task of its own, apart from the request that brought it, so that a client going away
can stop it but never leave it half recorded.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

import structlog

from gatecell.calls import admission, approval, checkpoints, execution, files, records
from gatecell.calls.board import APPROVALS, UNDER_WAY
from gatecell.calls.ending import end, plain
from gatecell.calls.feed import Feed
from gatecell.calls.live import LiveCall, Stopped
from gatecell.calls.orphans import CUT_OFF
from gatecell.calls.parts import Parts
from gatecell.calls.results import INTERNAL_ERROR
from gatecell.errors import GatecellError, RetryLater, Unavailable
from gatecell.gate.decision import Request
from gatecell.outcomes import Outcome
from gatecell.store import calls
from gatecell.store.calls import CallRow, State
from gatecell.store.database import StoreError
from gatecell.store.locks import caller_lock
from gatecell.store.transaction import Transaction
from gatecell.telemetry.timeline import Phase
from gatecell.v1.calls_pb2 import CallResult

_log = structlog.get_logger()


class Conductor:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._live: dict[str, tuple[LiveCall, asyncio.Task[CallRow]]] = {}
        self._giving_up = False
        self.feeds: dict[str, Feed] = {}
        """Who wants the live output of which call."""

    def submit(self, call: LiveCall) -> asyncio.Task[CallRow]:
        """The task ends when the call has ended, waits for a person, or proves to be a resend."""
        return self._launch(call, self._from_admission)

    def resume(self, row: CallRow) -> None:
        """Starts an approved call as soon as it can have a cell, or asks its own server to."""
        if row.server != self._parts.store.server:
            self._parts.board.announce(UNDER_WAY)
        elif not (self._parts.board.closing or self.has(row.id)):
            call = LiveCall(row.id, Request(row.caller, row.tool, ""), row.run)
            self._launch(call, self._from_approval)

    def has(self, call: str) -> bool:
        return call in self._live

    def ids(self) -> set[str]:
        return set(self._live)

    def tool_is_running(self, call: str) -> bool:
        held = self._parts.store.site.is_held
        return held and call in self._live and self._live[call][0].tool_is_running

    def stop(self, call: str, outcome: Outcome, message: str) -> None:
        if call in self._live:
            self._live[call][0].stop(outcome, message)

    def interrupt_all(self) -> None:
        for call in self._live:
            self.stop(call, Outcome.INTERRUPTED, CUT_OFF)

    async def cancel(self, row: CallRow, message: str) -> CallRow:
        """Ends a call in any state and on any server, and returns it ended."""
        call, board = row.id, self._parts.board

        def unless_running(tx: Transaction) -> CallRow:
            row = calls.require(tx, call)
            if row.state == State.RUNNING and row.server != tx.server:
                calls.ask_to_stop(tx, call, message)
            elif row.state != State.RUNNING or not self.has(call):
                end(self._parts, tx, row, plain(Outcome.CANCELLED, message))
            return row

        with board.watching(call) as changed:
            while True:
                if self.has(call):
                    self.stop(call, Outcome.CANCELLED, message)
                    await asyncio.wait([self._live[call][1]])
                row = await self._write(row.caller, unless_running)
                if row.state == State.ENDED:
                    board.announce(call, APPROVALS)
                    return row
                if not self.has(call):
                    board.announce(UNDER_WAY)
                    await changed(1)

    async def withdraw(self, call: LiveCall, message: str) -> None:
        """Ends a call if it waits for a person, when nobody is left who could collect it."""

        def if_waiting(tx: Transaction) -> CallRow:
            row = calls.require(tx, call.id)
            if row.state != State.WAITING:
                return row
            return end(self._parts, tx, row, plain(Outcome.CANCELLED, message))

        if (live := self._live.get(call.id)) and live[0] is call:
            await asyncio.wait([live[1]])  # It may not have been admitted yet.
        await self.change(if_waiting, call.request.caller)

    async def change(self, work: Callable[[Transaction], CallRow], caller: str) -> CallRow:
        """Commits a change to a call that may wait for a person, and tells those who watch."""
        row = await self._write(caller, work)
        self._parts.board.announce(row.id, APPROVALS)
        return row

    async def drain(self, patience: float) -> None:
        """Lets calls finish, then interrupts the rest. An unused approval is kept."""
        self._parts.board.close()
        if self._live:
            await asyncio.wait([task for _, task in self._live.values()], timeout=patience)
        self._giving_up = True
        self.interrupt_all()
        if self._live:
            await asyncio.wait([task for _, task in self._live.values()])

    def _write[T](self, caller: str, work: Callable[[Transaction], T]) -> Awaitable[T]:
        return self._parts.store.write(work, [caller_lock(caller)])

    def _launch(
        self, call: LiveCall, life: Callable[[LiveCall], Awaitable[CallRow]]
    ) -> asyncio.Task[CallRow]:
        reports = self._parts.reports
        call.timeline = reports.follow(call.id, call.timeline)

        async def live() -> CallRow:
            try:
                row = await life(call)
                if row.id == call.id and row.state != State.ENDED:
                    reports.paused(row)
                return row
            except GatecellError:
                raise
            except Exception as error:
                _log.exception("call failed", call=call.id)
                raise GatecellError(f"{INTERNAL_ERROR} ({call.id})") from error
            finally:
                call.leave_place()
                del self._live[call.id]
                reports.leave(call.id)
                self._parts.board.announce(call.id)

        task = asyncio.create_task(live())
        # Whoever would have been told of a failure may have left.
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        self._live[call.id] = call, task
        return task

    async def _from_admission(self, call: LiveCall) -> CallRow:
        parts, caller = self._parts, call.request.caller
        if call.run and checkpoints.sees_files(parts, call.request):
            await parts.workspaces.history.load(caller, call.run)
        row = await self._admit(call)
        if feed := self.feeds.get(call.id):
            feed.begin(row.id)
        if row.id != call.id or row.state == State.ENDED:
            return row
        # After a lost answer, it may even have been approved and started elsewhere by now.
        if not self._runs_here(row):
            parts.board.announce(APPROVALS)
            return row
        try:
            if await call.claim_cell():
                row = await self._write(caller, partial(admission.check_again, parts, call))
        except Exception as error:
            return await self._finish(call, _never_started(call, error))
        return row if row.state == State.ENDED else await self._run(call, row)

    async def _admit(self, call: LiveCall) -> CallRow:
        """A StoreError tells the client to send the call again, so it must have left no row."""
        parts, caller = self._parts, call.request.caller
        decided = False

        def work(tx: Transaction) -> CallRow:
            nonlocal decided
            row = admission.admit(parts, call, tx)
            decided = row.id == call.id
            return row

        paced = partial(parts.pacing.admit, caller, parts.policy.caller(caller).rate, work)
        try:
            return await parts.store.write(paced, admission.locks(parts, call))
        except StoreError:
            if decided and (row := await self._as_committed(call)):
                return row
            raise

    async def _start(self, call: LiveCall) -> CallRow:
        try:
            return await self.change(
                partial(approval.start, self._parts, call), call.request.caller
            )
        except StoreError:
            row = await self._as_committed(call) if call.started else None
            if row and self._runs_here(row):
                return row
            call.started = False
            raise

    async def _as_committed(self, call: LiveCall) -> CallRow | None:
        """After a write that failed, of which a shared store may only have lost the answer.

        A commit that is still on its way holds the caller's lock, so this comes after it.
        """
        if not self._parts.store.shared:
            return None
        return await self._insist(call, partial(calls.get, call=call.id), "commit not confirmed")

    def _runs_here(self, row: CallRow) -> bool:
        return row.state == State.RUNNING and row.server == self._parts.store.server

    async def _from_approval(self, call: LiveCall) -> CallRow:
        while not call.stopped and not self._parts.board.closing:
            try:
                row = await self._start(call)
                if call.started:
                    return await self._run(call, row)
                if row.state != State.APPROVED or row.server != self._parts.store.server:
                    return row
                await call.claim_cell()
            except RetryLater as busy:
                call.leave_place()
                await asyncio.sleep(min(busy.retry_after, 1.0))
            except Stopped:
                break
        return await self._parts.store.read(lambda tx: calls.require(tx, call.id))

    async def _run(self, call: LiveCall, row: CallRow) -> CallRow:
        if call.stopped:
            return await self._finish(call, _never_started(call, call.stopped))
        try:
            result = await execution.run(self._parts, call, row, self.feeds.get(call.id))
        except Exception:
            _log.exception("call failed", call=call.id)
            result = plain(Outcome.ERROR, f"{INTERNAL_ERROR} Outside effects may have happened.")
        if call.modified and call.passed:
            result.modified_arguments = records.masked(call.passed)
        row = await self._finish(call, result)
        files.preload_next(self._parts, call, result)
        return row

    async def _finish(self, call: LiveCall, result: CallResult) -> CallRow:
        """A result is given out only once it is stored, so this outwaits a failing store."""
        call.timeline.enter(Phase.RECORD)

        def work(tx: Transaction) -> CallRow:
            return end(self._parts, tx, calls.require(tx, call.id), result, call=call)

        return await self._insist(call, work, "result not stored", call.leave_cell)

    async def _insist[T](
        self,
        call: LiveCall,
        work: Callable[[Transaction], T],
        complaint: str,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> T:
        while True:
            try:
                return await self._write(call.request.caller, work)
            except StoreError as error:
                _log.error(complaint, call=call.id, cause=str(error))
                if self._giving_up:
                    raise GatecellError(CUT_OFF) from error
                meanwhile()
                await asyncio.sleep(error.retry_after)


def _never_started(call: LiveCall, error: Exception) -> CallResult:
    if isinstance(error, Stopped):
        return plain(error.outcome, str(error))
    _log.error("call could not start", call=call.id, exc_info=error)
    message = str(error) if isinstance(error, Unavailable) else INTERNAL_ERROR
    return plain(Outcome.ERROR, f"{message} The tool did not start.")
