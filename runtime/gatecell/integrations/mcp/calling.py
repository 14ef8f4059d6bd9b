"""One tool call, from an MCP request to what is answered. It knows nothing of the protocol."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from gatecell.client.aio import AsyncClient
from gatecell.client.results import Result
from gatecell.errors import Disconnected, GatecellError, NotFound, RetryLater, TimedOut
from gatecell.integrations.mcp.project import Project
from gatecell.integrations.mcp.reach import Reach
from gatecell.integrations.mcp.tickets import Tickets
from gatecell.integrations.pictures import Picture, pictures_of
from gatecell.outcomes import Outcome

COLLECT = "gatecell_collect"
_SOONEST_TIMEOUT = 1.0
"""A client that waited longer may have given up without a word, and so missed the result."""
_MOST_UNSURE = 1024
_AGAIN = (
    "Nothing was run just now. This is the result of the same call that was sent earlier. To ask"
    " for another run, send the call once more."
)
_CUT_OFF = (
    "The connection to the gatecell server failed. If the call had been sent, it may have had"
    " an effect; check before you repeat it."
)


@dataclass
class Exchange:
    """One request, as it goes along."""

    run: str
    on_asking: Callable[[str], None]
    """Is told the id of a call that has just gone to a person."""
    may_leave_silently: bool
    """Whether the client may give up on the request without cancelling it."""
    doing: str = ""
    notes: list[str] = field(default_factory=list)

    def tell(self, doing: str) -> None:
        self.doing = doing


@dataclass
class Answer:
    texts: list[str]
    failed: bool = True
    pictures: list[Picture] = field(default_factory=list)
    result: Result | None = None


class Calling:
    def __init__(
        self,
        reach: Reach,
        tickets: Tickets,
        hold: float,
        project: Project | None = None,
    ) -> None:
        """`hold` is how long one request waits for a person."""
        self._reach, self._tickets, self._hold, self._project = reach, tickets, hold, project
        self._unsure: dict[str, tuple[str, str]] = {}
        """Each run's latest call, with its ticket, if its result may not have arrived."""

    async def answer(self, tool: str, arguments: Mapping[str, Any], exchange: Exchange) -> Answer:
        """Cancelling this ends a call that runs at once. One that went to a person goes on."""
        try:
            client = await self._reach.client(exchange.tell)
            if tool == COLLECT:
                answer = await self._collect(client, arguments.get("call_id"), exchange)
            else:
                answer = await self._call(client, tool, arguments, exchange)
        except RetryLater as error:
            answer = Answer([f"{error} Try again in {max(1, error.retry_after):.0f} s."])
        except Disconnected as error:
            answer = Answer([f"{_CUT_OFF} {error}"])
        except GatecellError as error:
            answer = Answer([str(error)])
        answer.texts[:0] = exchange.notes + (self._project.news() if self._project else [])
        return answer

    async def _call(
        self, client: AsyncClient, tool: str, arguments: Mapping[str, Any], exchange: Exchange
    ) -> Answer:
        ticket = self._tickets.name(exchange.run, tool, arguments)
        last_ticket, last_call = self._unsure.pop(exchange.run, ("", ""))
        call_id = self._tickets.call_of(ticket)
        # After an edit, the same words ask for something new.
        if not (call_id or await self._sync(client, exchange)) and last_ticket == ticket:
            call_id = last_call
        if call_id:
            try:
                answer = await self._wait(client, call_id, exchange)
            except NotFound:
                self._tickets.redeem(call_id)
                await self._sync(client, exchange)
            else:
                if answer.result and answer.result.outcome is not Outcome.NEEDS_APPROVAL:
                    exchange.notes.append(_AGAIN)
                return answer
        exchange.tell(f"Running {tool}")
        result = await client.execute(tool, arguments, run_id=exchange.run)
        if result.outcome is not Outcome.NEEDS_APPROVAL:
            return _answer(result)
        self._tickets.issue(ticket, result.call_id)
        exchange.on_asking(result.call_id)
        return await self._wait(client, result.call_id, exchange)

    async def _sync(self, client: AsyncClient, exchange: Exchange) -> bool:
        exchange.tell("Copying the project's edits")
        return bool(self._project and await self._project.sync(client))

    async def _collect(self, client: AsyncClient, call_id: object, exchange: Exchange) -> Answer:
        with suppress(NotFound):
            if isinstance(call_id, str) and call_id.isascii():
                # Another run may be another user's, and its output would come without its taint.
                so_far = await client.get_call(call_id)
                if so_far is None or so_far.run_id == exchange.run:
                    answer = await self._wait(client, call_id, exchange)
                    if not answer.result or answer.result.run_id == exchange.run:
                        return answer
        return Answer(["Give the call_id of a call of yours that waited for approval."])

    async def _wait(self, client: AsyncClient, call_id: str, exchange: Exchange) -> Answer:
        exchange.tell(f"Call {call_id} waits for a person's approval, or runs now that it has it")
        began = time.monotonic()
        try:
            result = await client.wait(call_id, self._hold)
        except (TimedOut, Disconnected):
            return await self._not_yet(call_id, exchange)
        # Of the requests that wait for one call, the first gets the ticket.
        ticket = result.run_id == exchange.run and self._tickets.redeem(call_id)
        if ticket and exchange.may_leave_silently and time.monotonic() - began > _SOONEST_TIMEOUT:
            self._unsure[exchange.run] = ticket, call_id
            if len(self._unsure) > _MOST_UNSURE:
                del self._unsure[next(iter(self._unsure))]
        return _answer(result)

    async def _not_yet(self, call_id: str, exchange: Exchange) -> Answer:
        client = await self._reach.client(exchange.tell)
        so_far = await client.get_call(call_id)
        if so_far and so_far.outcome is not Outcome.NEEDS_APPROVAL:
            return await self._wait(client, call_id, exchange)
        state = "waits for a person's approval; tell the user" if so_far else "is running"
        advice = (
            f"Call {call_id} {state}. To get its result, send the same call again, with the same"
            " arguments. It will not run twice."
        )
        return Answer([so_far.for_model, advice] if so_far else [advice], result=so_far)


def _answer(result: Result) -> Answer:
    return Answer([result.for_model], not result.ok, pictures_of(result), result)
