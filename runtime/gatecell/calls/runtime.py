"""What a caller can ask about tools and calls. Every front door comes through here."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import structlog

from gatecell.calls.conductor import Conductor
from gatecell.calls.ending import result_of
from gatecell.calls.feed import Feed
from gatecell.calls.live import LiveCall
from gatecell.calls.parts import Parts
from gatecell.calls.tool_list import tool_list
from gatecell.errors import GatecellError, NotFound, RetryLater, Unavailable
from gatecell.outcomes import Outcome
from gatecell.store import calls
from gatecell.store.audit import chain
from gatecell.store.calls import CallRow, State
from gatecell.store.database import StoreError
from gatecell.store.locks import OWN_CHAIN
from gatecell.v1.calls_pb2 import CallResult
from gatecell.v1.runtime_pb2 import ExecuteRequest, ListToolsResponse

_log = structlog.get_logger()
_CLIENT_LEFT = "The client cancelled the call, or its deadline passed."


class Runtime:
    def __init__(self, parts: Parts, conductor: Conductor) -> None:
        self._parts, self._conductor = parts, conductor
        self._turned_away: Counter[tuple[str, str]] = Counter()
        self._errands: set[asyncio.Task[None]] = set()

    async def execute(
        self, caller: str, request: ExecuteRequest, feed: Feed | None = None
    ) -> CallResult:
        """Cancelling this ends the call, unless it has an idempotency key or was approved."""
        call = LiveCall.new(caller, request)
        if feed:
            self._conductor.feeds[call.id] = feed
        try:
            row = await self._submit(call)
            if row.state != State.ENDED:
                row = await self._wait(caller, row.id, request.approval_wait, admitted=row)
        except asyncio.CancelledError:
            if not call.idempotency:
                call.stop(Outcome.CANCELLED, _CLIENT_LEFT)
                self._errand(self._conductor.withdraw(call, _CLIENT_LEFT))
            raise
        finally:
            self._conductor.feeds.pop(call.id, None)
        return result_of(row)

    async def with_key(self, caller: str, run: str, key: str) -> str:
        """The id of the call that was sent with this idempotency key."""
        digest = LiveCall.new(caller, ExecuteRequest(run_id=run, idempotency_key=key)).idempotency
        row = await self._parts.store.read(lambda tx: calls.with_key(tx, digest or ""))
        if row is None:
            raise NotFound("There is no such call.")
        return row.id

    async def get_call(self, caller: str, call: str, wait: float) -> CallResult:
        return result_of(await self._wait(caller, call, wait))

    async def cancel_call(self, caller: str, call: str) -> CallResult:
        row = await self._own(caller, call)
        cancelling = self._conductor.cancel(row, "The caller cancelled this call.")
        return result_of(await asyncio.shield(cancelling))

    def list_tools(self, caller: str) -> ListToolsResponse:
        tools = tool_list(self._parts.policy, caller)
        return ListToolsResponse(tools=tools, capacity=self._parts.pool.status().capacity)

    async def finish_errands(self) -> None:
        await asyncio.gather(*self._errands)

    async def _submit(self, call: LiveCall) -> CallRow:
        parts, caller = self._parts, call.request.caller
        if parts.board.closing:
            raise Unavailable("The server is stopping.", 1.0)
        try:
            parts.pacing.arrive(caller, parts.policy.caller(caller).rate)
            if tool := parts.policy.tools_of(caller).get(call.request.tool):
                parts.pool.rouse(tool.pool)
            return await asyncio.shield(self._conductor.submit(call))
        except StoreError:
            raise
        except RetryLater as error:
            parts.reports.metrics.turned_away(error)
            cause = caller, str(error)
            self._turned_away[cause] += 1
            if self._turned_away[cause] == 1:
                self._errand(self._record_turned_away(*cause))
            raise

    async def _record_turned_away(self, caller: str, message: str) -> None:
        """One record a second with a count, or a flood of calls would become a flood of writes."""
        await asyncio.sleep(1)
        count = self._turned_away.pop((caller, message))
        _log.warning("calls turned away", caller=caller, calls=count, cause=message)
        about = chain.About(caller)
        await self._parts.store.write(
            lambda tx: chain.append(tx, chain.Kind.THROTTLE, about, calls=count, message=message),
            OWN_CHAIN,
        )

    async def _wait(
        self, caller: str, call: str, seconds: float, admitted: CallRow | None = None
    ) -> CallRow:
        """For a call that this request `admitted`, `seconds` bounds only the wait for a person.

        Nor does a failing store end that wait: its error would have the client send the call again.
        """
        board, row = self._parts.board, admitted
        deadline = time.monotonic() + (seconds if seconds > 0 else 0)
        with board.watching(call) as changed:
            while True:
                try:
                    row, pause = await self._own(caller, call), 60.0
                except StoreError as error:
                    if not (admitted and row):
                        raise
                    pause = error.retry_after
                unbound = admitted and row.state != State.WAITING
                rest = math.inf if unbound else deadline - time.monotonic()
                left_to_others = board.closing and row.state != State.RUNNING
                if row.state == State.ENDED or rest <= 0 or left_to_others:
                    return row
                await changed(min(rest, pause))

    async def _own(self, caller: str, call: str) -> CallRow:
        return await self._parts.store.read(
            lambda tx: calls.require(tx, call, lambda row: row.caller == caller)
        )

    def _errand(self, work: Coroutine[Any, Any, None]) -> None:
        async def run() -> None:
            with suppress(GatecellError):
                await work

        task = asyncio.create_task(run())
        self._errands.add(task)
        task.add_done_callback(self._errands.discard)
