"""A caller's tools for Pydantic AI."""

from copy import copy
from dataclasses import replace
from typing import Any, Self

from pydantic_core import SchemaValidator, core_schema

from gatecell.client.blocking import Client
from gatecell.integrations.extras import needs
from gatecell.integrations.threads import in_thread
from gatecell.integrations.tool_calls import ToolCall
from gatecell.integrations.toolbox import Reply, Toolbox, require_run

with needs("pydantic-ai"):
    from pydantic_ai import ApprovalRequired, BinaryContent, RunContext, ToolDefinition, ToolFailed
    from pydantic_ai.messages import ModelResponse, ToolCallPart, ToolReturnPart
    from pydantic_ai.toolsets import AbstractToolset, ToolsetTool

_LEFT_TO_THE_GATE = SchemaValidator(core_schema.dict_schema())
_TRIES_AT_JSON = 5


def toolset(
    client: Client, *, run_id: str | None = None, pictures: bool = True
) -> AbstractToolset[Any]:
    """The run is `run_id`, or else the agent's `conversation_id`."""
    return _Toolset(Toolbox(client, pictures), run_id)


class _Toolset(AbstractToolset[Any]):
    def __init__(self, toolbox: Toolbox, run_id: str | None) -> None:
        self._toolbox, self._run_id = toolbox, run_id
        self._latest: RunContext[Any] | None = None
        self._definitions = [
            ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=tool.parameters,
                strict=False,
            )
            for tool in toolbox.tools
        ]

    @property
    def id(self) -> str:
        return "gatecell"

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        return copy(self)

    async def __aexit__(self, *_: object) -> None:
        """An agent that pauses again after a denial, or ends, lists its tools no more."""
        if self._latest:
            await self._withdraw_denied(self._latest)

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        self._latest = ctx
        await self._withdraw_denied(ctx)
        return {
            definition.name: ToolsetTool(
                toolset=self,
                tool_def=replace(definition),
                max_retries=_TRIES_AT_JSON,
                args_validator=_LEFT_TO_THE_GATE,
            )
            for definition in self._definitions
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        call_id = ctx.tool_call_id or ""
        call = self._call(ctx, name, tool_args, call_id)
        if ctx.tool_call_approved and (asked := _asked(ctx, call_id)):
            first = self._call(ctx, name, asked.args_as_dict(), call_id)
            # An approval with other arguments makes another call, and the first must not run too.
            if first.key != call.key and (ran := await in_thread(self._toolbox.reject, first)):
                return _returned(ran)
        return _returned(await in_thread(self._toolbox.send, call))

    async def _withdraw_denied(self, ctx: RunContext[Any]) -> None:
        """A toolset is not told of a denial, but lists its tools before the model hears of it."""
        for part in ctx.messages[-1].parts if ctx.messages else ():
            if not (isinstance(part, ToolReturnPart) and part.outcome == "denied"):
                continue
            asked = _asked(ctx, part.tool_call_id)
            # A wrapper may have put a prefix before the name.
            names = [
                d.name for d in self._definitions if f"_{part.tool_name}".endswith(f"_{d.name}")
            ]
            if asked and names:
                name = max(names, key=len)
                call = self._call(ctx, name, asked.args_as_dict(), part.tool_call_id)
                if ran := await in_thread(self._toolbox.reject, call):
                    part.content, part.outcome = ran.text, "failed" if ran.failed else "success"

    def _call(
        self, ctx: RunContext[Any], name: str, arguments: dict[str, Any], call_id: str
    ) -> ToolCall:
        run_id = require_run(self._run_id or ctx.conversation_id, "a conversation_id")
        response = _last_response(ctx)
        step = response.timestamp.timestamp() if response else (ctx.run_id, ctx.run_step)
        return ToolCall.of(name, arguments, run_id, call_id, step)


def _returned(reply: Reply) -> Any:
    if reply.waits:
        raise ApprovalRequired({"call_id": reply.call_id, "message": reply.message})
    if reply.failed:
        raise ToolFailed(reply.text)
    images = [BinaryContent(one.content, media_type=one.media_type) for one in reply.pictures]
    return [reply.text, *images] if images else reply.text


def _last_response(ctx: RunContext[Any]) -> ModelResponse | None:
    return next((one for one in reversed(ctx.messages) if isinstance(one, ModelResponse)), None)


def _asked(ctx: RunContext[Any], call_id: str) -> ToolCallPart | None:
    response = _last_response(ctx)
    calls = response.tool_calls if response else []
    return next((call for call in calls if call.tool_call_id == call_id), None)
