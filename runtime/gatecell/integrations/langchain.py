"""A caller's tools for LangChain and LangGraph."""

import uuid
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import Any

from gatecell.client.blocking import Client
from gatecell.integrations.extras import needs
from gatecell.integrations.threads import in_thread
from gatecell.integrations.tool_calls import ToolCall
from gatecell.integrations.toolbox import Reply, Toolbox, require_run

with needs("langchain"):
    from langchain_core.messages import AIMessage, ToolMessage
    from langchain_core.runnables import ensure_config
    from langchain_core.tools import BaseTool
    from langgraph.prebuilt import ToolRuntime
    from langgraph.runtime import get_runtime
    from langgraph.types import interrupt

_RUNTIME = "gatecell_runtime"


def tools(client: Client, *, run_id: str | None = None, pictures: bool = False) -> list[BaseTool]:
    """The run is `run_id`, or else the graph's `thread_id`.

    `pictures` is for models that take images in a tool's result.
    """
    toolbox = Toolbox(client, pictures)
    return [
        _Tool(
            name=tool.name,
            description=tool.description,
            args_schema=tool.parameters,
            toolbox=toolbox,
            run_id=run_id,
        )
        for tool in toolbox.tools
    ]


class _Tool(BaseTool):
    toolbox: Toolbox
    run_id: str | None

    @property
    def func(self) -> Callable[..., object]:
        """Where LangGraph looks for what to inject."""
        return self._run

    @cached_property
    def _injected_args_keys(self) -> frozenset[str]:
        """Keeps the graph's state out of callbacks and traces."""
        return frozenset({_RUNTIME})

    def _to_args_and_kwargs(
        self, tool_input: str | dict[str, Any], tool_call_id: str | None
    ) -> tuple[Any, dict[str, Any]]:
        """Keeps the model's arguments apart from keywords, where `config` would be overwritten."""
        if isinstance(tool_input, str):
            return (tool_input, tool_call_id), {}
        arguments = dict(tool_input)
        injected = isinstance(arguments.get(_RUNTIME), ToolRuntime)
        return (arguments, tool_call_id), {_RUNTIME: arguments.pop(_RUNTIME)} if injected else {}

    def _run(
        self,
        given: dict[str, Any] | str,
        tool_call_id: str | None,
        /,
        gatecell_runtime: ToolRuntime = None,  # type: ignore[assignment]
    ) -> ToolMessage | str:
        place = ensure_config().get("configurable", {})
        thread, task = place.get("thread_id"), place.get("checkpoint_ns")
        run_id = require_run(self.run_id or thread, "a thread_id in the config's `configurable`")
        # A message's id outlasts an update of the state, which a task's does not.
        asking = _asking_message(gatecell_runtime)
        step: object = asking.id if asking else None
        if step is None:
            step = (task, _repeats(self.name, tool_call_id, given)) if task else uuid.uuid4()
        call = ToolCall.of(self.name, given, run_id, tool_call_id or "", step)
        reply = self.toolbox.send(call)
        if thread is not None and task:
            reply = self._pause(call, reply, _has_its_own_task(asking))
        return self._message(self.toolbox.finish(reply), tool_call_id)

    async def _arun(self, *given: Any, **injected: Any) -> ToolMessage | str:
        return await in_thread(self._run, *given, **injected)

    def _pause(self, call: ToolCall, reply: Reply, alone: bool) -> Reply:
        """A resume only makes this ask the server again, so no answer can approve anything."""
        while reply.waits:
            answer = interrupt(
                {
                    "call_id": reply.call_id,
                    "tool": call.tool,
                    "arguments": call.arguments,
                    "message": reply.message,
                    "to_reject": {"reject": [reply.call_id]},
                }
            )
            for call_id in [reply.call_id] if alone and answer is False else _rejected(answer):
                self.toolbox.withdraw(call_id)
            reply = self.toolbox.send(call)
        return reply

    def _message(self, reply: Reply, tool_call_id: str | None) -> ToolMessage | str:
        if tool_call_id is None:
            return reply.text
        images = [
            {"type": "image", "base64": picture.base64, "mime_type": picture.media_type}
            for picture in reply.pictures
        ]
        return ToolMessage(
            [{"type": "text", "text": reply.text}, *images] if images else reply.text,
            tool_call_id=tool_call_id,
            name=self.name,
            status="error" if reply.failed else "success",
            artifact={"call_id": reply.call_id, "outcome": reply.outcome.value},
        )


class _Attempt:
    """One execution of a node. A resume or a retry is another, though with equal fields."""

    def __init__(self) -> None:
        self._execution = get_runtime().execution_info

    def __hash__(self) -> int:
        return id(self._execution)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Attempt) and other._execution is self._execution


@lru_cache(maxsize=16384)
def _calls_of(_: _Attempt) -> Counter[int]:
    return Counter()


def _repeats(*call: object) -> int:
    """A node's own code may make one call twice, and counts the same way when it is run again."""
    made, alike = _calls_of(_Attempt()), hash(repr(call))
    made[alike] += 1
    return made[alike]


def _rejected(answer: object) -> list[str]:
    """The calls of one task share its answers in no fixed order, so any withdraws those named.

    No answer is an error: LangGraph gives it again at each resume, and the thread would be lost.
    """
    named = answer.get("reject") if isinstance(answer, Mapping) else None
    each = named if isinstance(named, list | tuple | set) else [named]
    return [call_id for call_id in each if isinstance(call_id, str) and call_id]


def _has_its_own_task(asking: AIMessage | None) -> bool:
    """Then every answer is meant for this call. `create_agent` sends each call to a task."""
    sent = "__pregel_push" in ensure_config().get("metadata", {}).get("langgraph_path", ())
    return asking is not None and (sent or len(asking.tool_calls) == 1)


def _asking_message(runtime: ToolRuntime | None) -> AIMessage | None:
    if runtime is None:
        return None
    state: Any = runtime.state
    state = state.get("messages") if isinstance(state, dict) else getattr(state, "messages", state)
    for message in reversed(state if isinstance(state, list) else []):
        if isinstance(message, AIMessage):
            asks = any(call["id"] == runtime.tool_call_id for call in message.tool_calls)
            return message if asks else None
    return None
