"""The tool calls of one reply, for a program that calls a model's API itself."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from gatecell.client.blocking import Client
from gatecell.errors import GatecellError
from gatecell.integrations.threads import in_thread
from gatecell.integrations.tool_calls import ToolCall
from gatecell.integrations.toolbox import Reply, Toolbox, require_run

Json = dict[str, Any]


class SdkObject(Protocol):
    def model_dump(self) -> Json: ...


class Asked(NamedTuple):
    call_id: str
    tool: str
    arguments: Mapping[str, Any] | str


class NeedsApproval(GatecellError):
    """Calls wait for a person. Dispatch the same reply again later; no call will run twice."""

    def __init__(self, call_ids: list[str]) -> None:
        super().__init__(call_ids)
        self.call_ids = call_ids

    def __str__(self) -> str:
        return f"These calls wait for a person: {', '.join(self.call_ids)}."


class Loop:
    """A subclass has the words of one API."""

    def __init__(self, client: Client, pictures: bool) -> None:
        self._toolbox = Toolbox(client, pictures)

    def dispatch(
        self, response: SdkObject | Mapping[str, Any], *, run_id: str, wait: bool = True
    ) -> list[Any]:
        """Makes the calls in a model's `response`, and returns what to add to the conversation.

        The list is empty if there are none. A call that needs a person is waited for, or without
        `wait` raises `NeedsApproval`.
        """
        run_id = require_run(run_id, "the conversation's id as such")
        said = response if isinstance(response, Mapping) else response.model_dump()
        step = [said.get("id"), said.get("created") or said.get("created_at")]
        asked = self._read(said)
        # In the model's order, since a call may need the files of the one before.
        replies = [
            self._toolbox.send(
                ToolCall.of(one.tool, one.arguments, run_id, one.call_id, [*step, place])
            )
            for place, one in enumerate(asked)
        ]
        if not wait and (waiting := [reply.call_id for reply in replies if reply.waits]):
            raise NeedsApproval(waiting)
        answers = [
            (one.call_id, self._toolbox.finish(reply))
            for one, reply in zip(asked, replies, strict=True)
        ]
        return self._write(answers) if answers else []

    async def adispatch(
        self, response: SdkObject | Mapping[str, Any], *, run_id: str, wait: bool = True
    ) -> list[Any]:
        """As `dispatch`, for asyncio."""
        return await in_thread(self.dispatch, response, run_id=run_id, wait=wait)

    def _read(self, response: Mapping[str, Any]) -> list[Asked]:
        raise NotImplementedError

    def _write(self, answers: Sequence[tuple[str, Reply]]) -> list[Json]:
        raise NotImplementedError
