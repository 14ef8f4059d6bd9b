"""A caller's tools for the OpenAI Agents SDK."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from gatecell.client.blocking import Client
from gatecell.client.results import Tool
from gatecell.integrations.extras import needs
from gatecell.integrations.threads import in_thread
from gatecell.integrations.tool_calls import ToolCall, key_for
from gatecell.integrations.toolbox import Reply, Toolbox, require_run

with needs("openai-agents"):
    from agents import (
        Agent,
        AgentHooks,
        FunctionTool,
        RunContextWrapper,
        ToolOutputImage,
        ToolOutputText,
        get_current_trace,
    )
    from agents.tool_context import ToolContext

Context = RunContextWrapper[Any]
_REMEMBERED = 1024


def with_tools[T](
    agent: Agent[T],
    client: Client,
    *,
    run_id: str | Callable[[RunContextWrapper[T]], str] | None = None,
    pictures: bool = True,
) -> Agent[T]:
    """A copy of `agent` that also has the caller's tools.

    The run is `run_id`, or what it returns for the SDK's context, or else the trace's `group_id`.
    """
    calls = _Calls(Toolbox(client, pictures), run_id)
    tools = [_function_tool(tool, calls) for tool in calls.toolbox.tools]
    return agent.clone(tools=[*agent.tools, *tools], hooks=_Withdrawing(calls, agent.hooks))


class _Calls:
    """The SDK can pause only before it invokes a tool, and only the server knows whether to.

    So a call is sent when the SDK asks whether it needs approval, and its reply is kept for the
    invocation. A reply that is forgotten costs a resend.
    """

    def __init__(self, toolbox: Toolbox, run_id: str | Callable[[Context], str] | None) -> None:
        self.toolbox, self._run_id = toolbox, run_id
        self._replies: dict[tuple[str, str], Reply] = {}

    async def waits(self, context: Context, tool: str, arguments: Any, call_id: str) -> bool:
        call = self._call(context, tool, arguments, call_id)
        reply = await in_thread(self.toolbox.send, call)
        if not reply.waits:
            self._replies[call.run_id, call.key] = reply
        if len(self._replies) > _REMEMBERED:
            self._replies.pop(next(iter(self._replies)), None)
        return reply.waits

    async def invoke(self, context: ToolContext[Any], tool: str, arguments: str) -> Any:
        call = self._call(context, tool, _parsed(arguments), context.tool_call_id)
        if (reply := self._replies.pop((call.run_id, call.key), None)) is None:
            await self.withdraw_rejected(context)
            # The SDK cannot pause twice. If only the SDK has approved, the call waits here.
            reply = await in_thread(lambda: self.toolbox.finish(self.toolbox.send(call)))
        images = [ToolOutputImage(image_url=picture.url) for picture in reply.pictures]
        return [ToolOutputText(text=reply.text), *images] if images else reply.text

    async def withdraw_rejected(self, context: Context) -> None:
        """For wherever the agent goes on or waits: the SDK tells a tool of no rejection."""
        for call_id, tool in product(context._tool_invocations, self.toolbox.tools):
            if context.is_tool_approved(tool.name, call_id) is False:
                key = _key(context, tool.name, None, call_id)
                await in_thread(self.toolbox.withdraw, run_id=self._run(context), key=key)

    def _call(self, context: Context, tool: str, arguments: Any, call_id: str) -> ToolCall:
        key = _key(context, tool, arguments, call_id)
        return ToolCall(tool, arguments, self._run(context), key)

    def _run(self, context: Context) -> str:
        given = self._run_id(context) if callable(self._run_id) else self._run_id
        group = getattr(get_current_trace(), "group_id", None) if self._run_id is None else None
        return require_run(given or group, "a group_id in the RunConfig, with tracing on")


@dataclass
class _Asks:
    calls: _Calls
    name: str
    tool: FunctionTool | None = None

    async def __call__(self, context: Context, arguments: dict[str, Any], call_id: str) -> bool:
        if self.tool and self.tool.tool_input_guardrails:
            return False  # They come after this question, and must come before the call.
        return await self.calls.waits(context, self.name, arguments, call_id)


class _FunctionTool(FunctionTool):
    def __post_init__(self) -> None:
        """Also runs for a copy, whose guardrails may differ."""
        super().__post_init__()  # type: ignore[no-untyped-call]
        if isinstance(self.needs_approval, _Asks):
            self.needs_approval = replace(self.needs_approval, tool=self)

    def __copy__(self) -> FunctionTool:
        return replace(self)


def _function_tool(tool: Tool, calls: _Calls) -> FunctionTool:
    return _FunctionTool(
        name=tool.name,
        description=tool.description,
        params_json_schema=tool.parameters,
        strict_json_schema=False,
        on_invoke_tool=lambda context, arguments: calls.invoke(context, tool.name, arguments),
        needs_approval=_Asks(calls, tool.name),
    )


class _Withdrawing(AgentHooks[Any]):
    """The agent's own hooks, and a look for rejections wherever it goes on."""

    def __init__(self, calls: _Calls, own: Any) -> None:
        self._calls, self._own = calls, own or AgentHooks()
        for hook in dir(AgentHooks()):
            if hook.startswith("on_") and hook not in vars(_Withdrawing):
                setattr(self, hook, getattr(self._own, hook))

    async def on_llm_start(
        self, context: Context, agent: Any, system_prompt: str | None, input_items: list[Any]
    ) -> None:
        await self._calls.withdraw_rejected(context)
        await self._own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_handoff(self, context: Context, agent: Any, source: Any) -> None:
        await self._calls.withdraw_rejected(context)
        await self._own.on_handoff(context, agent=agent, source=source)

    async def on_end(self, context: Any, agent: Any, output: Any) -> None:
        await self._calls.withdraw_rejected(context)
        await self._own.on_end(context, agent, output)


def _key(context: Context, tool: str, arguments: Any, call_id: str) -> str:
    """Of a rejected call, a resumed context has only the id and the SDK's digest of the arguments.

    The step is the input, since within one `Runner.run` the SDK refuses an id that comes again.
    """
    seen = context._tool_invocations.get(call_id)
    return key_for(tool, seen.fingerprint if seen else arguments, call_id, context.turn_input)


def _parsed(arguments: str) -> Any:
    """As the SDK gives them when it asks about approval. Other text is left to the gate."""
    with suppress(ValueError):
        if isinstance(parsed := json.loads(arguments), dict):
            return parsed
    return arguments
