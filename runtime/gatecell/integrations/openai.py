"""Tool definitions and dispatch for OpenAI's two APIs, and those like them. It needs no SDK."""

from collections.abc import Mapping, Sequence
from typing import Any

from gatecell.client.blocking import Client
from gatecell.client.results import Tool
from gatecell.integrations.loops import Asked, Json, Loop
from gatecell.integrations.strict import strict_schema
from gatecell.integrations.toolbox import Reply


class ChatTools(Loop):
    """For Chat Completions, whose tool messages hold only text."""

    def __init__(self, client: Client, *, strict: bool = False) -> None:
        super().__init__(client, pictures=False)
        self.definitions: list[Any] = [
            {"type": "function", "function": _function(tool, strict)}
            for tool in self._toolbox.tools
        ]

    def _read(self, response: Mapping[str, Any]) -> list[Asked]:
        return [
            Asked(call["id"] or "", function["name"], function["arguments"] or "")
            for call in response["choices"][0]["message"].get("tool_calls") or ()
            if (function := call.get("function"))
        ]

    def _write(self, answers: Sequence[tuple[str, Reply]]) -> list[Json]:
        return [
            {"role": "tool", "tool_call_id": call_id, "content": reply.text}
            for call_id, reply in answers
        ]


class ResponsesTools(Loop):
    def __init__(self, client: Client, *, strict: bool = False, pictures: bool = True) -> None:
        super().__init__(client, pictures)
        self.definitions: list[Any] = [
            {"type": "function", **_function(tool, strict)} for tool in self._toolbox.tools
        ]

    def _read(self, response: Mapping[str, Any]) -> list[Asked]:
        return [
            Asked(item["call_id"], item["name"], item["arguments"])
            for item in response["output"]
            if item["type"] == "function_call"
        ]

    def _write(self, answers: Sequence[tuple[str, Reply]]) -> list[Json]:
        return [
            {"type": "function_call_output", "call_id": call_id, "output": _output(reply)}
            for call_id, reply in answers
        ]


def _function(tool: Tool, strict: bool) -> Json:
    schema = strict_schema(tool.parameters) if strict else None
    return {
        "name": tool.name,
        "description": tool.description,
        "parameters": schema or tool.parameters,
        "strict": schema is not None,
    }


def _output(reply: Reply) -> str | list[Json]:
    images = [{"type": "input_image", "image_url": picture.url} for picture in reply.pictures]
    return [{"type": "input_text", "text": reply.text}, *images] if images else reply.text
