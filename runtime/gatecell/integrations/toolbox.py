"""What every adapter does with a tool call: send it, wait for it, withdraw it."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from gatecell.client.blocking import Client
from gatecell.client.results import Result
from gatecell.errors import BadRequest, Disconnected, NotFound, RateLimited, RetryLater, TimedOut
from gatecell.integrations.pictures import Picture, pictures_of
from gatecell.integrations.threads import pause
from gatecell.integrations.tool_calls import ToolCall
from gatecell.outcomes import Outcome

PATIENCE = 60.0
"""Seconds for which a rate limit, overload or a server that is down is waited out."""
_PAUSE = 0.2
_LOOK_UP_EVERY = 5.0


class Reply(NamedTuple):
    """What the model gets for a call."""

    text: str
    pictures: list[Picture]
    outcome: Outcome
    call_id: str
    """The server's id for the call. Empty if a rate limit kept it out."""
    message: str

    @property
    def waits(self) -> bool:
        return self.outcome is Outcome.NEEDS_APPROVAL

    @property
    def failed(self) -> bool:
        return self.outcome is not Outcome.OK


class Toolbox:
    """A caller's tools. It holds no state of any call, so another process can take over."""

    def __init__(self, client: Client, pictures: bool) -> None:
        if not isinstance(client, Client):
            raise BadRequest(
                f"Pass a gatecell.Client, not {type(client).__name__}. It serves async agents too."
            )
        self._client, self._pictures = client, pictures
        self.tools = client.list_tools()

    def send(self, call: ToolCall) -> Reply:
        """Sending again gives the same call as it now stands."""
        tool, arguments, run_id, key = call
        execute = partial(self._client.execute, tool, arguments, run_id=run_id, idempotency_key=key)
        try:
            return self._reply(_patiently(execute))
        except RateLimited as limit:
            # The caller's own rate also turns away the resend of a call that did run.
            if earlier := self._find(call):
                return self._reply(earlier)
            text = f"The call did not run. {limit} Try again in {limit.retry_after:.0f} seconds."
            return Reply(text, [], Outcome.BLOCKED, "", str(limit))

    def finish(self, reply: Reply) -> Reply:
        """Waits, through any restart, until a person has decided and the call has ended."""
        while reply.waits:
            with suppress(TimedOut, Disconnected, RetryLater):
                reply = self._reply(self._client.wait(reply.call_id, _LOOK_UP_EVERY))
            pause(0)
        return reply

    def withdraw(self, call_id: str = "", run_id: str = "", key: str = "") -> None:
        """Ends a call if it still waits for a person. One that was approved is left to finish."""
        look = partial(self._client.get_call, call_id, run_id=run_id, idempotency_key=key)
        with suppress(NotFound):
            result = _patiently(look)
            if result and result.outcome is Outcome.NEEDS_APPROVAL:
                _patiently(partial(self._client.cancel, result.call_id))

    def reject(self, call: ToolCall) -> Reply | None:
        """Withdraws a call, or returns its reply if it is too late for that."""
        self.withdraw(run_id=call.run_id, key=call.key)
        result = self._find(call)
        return self._reply(result) if result and result.cell_id else None

    def _find(self, call: ToolCall) -> Result | None:
        """What a resend would return, or None if the server has not taken the call on."""
        look = partial(self._client.get_call, run_id=call.run_id, idempotency_key=call.key)
        try:
            while (result := _patiently(look)) is None:
                pause(_PAUSE)
        except NotFound:
            return None
        return result

    def _reply(self, result: Result) -> Reply:
        pictures = pictures_of(result) if self._pictures else []
        return Reply(result.for_model, pictures, result.outcome, result.call_id, result.message)


def require_run(run_id: object, other_way: str) -> str:
    """A shared default would give one user's files to the next, and no run would lose them."""
    if run_id is None or run_id == "":
        raise BadRequest(f"This tool call belongs to no run. Pass run_id=, or {other_way}.")
    return str(run_id)


def _patiently[T](ask: Callable[[], T]) -> T:
    deadline = None
    while True:
        try:
            return ask()
        except (RetryLater, Disconnected) as error:
            deadline = deadline or time.monotonic() + PATIENCE
            seconds = error.retry_after if isinstance(error, RetryLater) else _PAUSE
            if time.monotonic() + seconds > deadline:
                raise
        pause(seconds)
