"""Tools and answers, as MCP writes them."""

import mcp_types as types

from gatecell.client.results import Tool
from gatecell.integrations.mcp.calling import COLLECT, Answer

_HINTS = {
    "read": types.ToolAnnotations(read_only_hint=True, destructive_hint=False),
    "write": types.ToolAnnotations(read_only_hint=False, destructive_hint=False),
    "consequential": types.ToolAnnotations(read_only_hint=False, destructive_hint=True),
}
_COLLECT = Tool(
    COLLECT,
    "Get the result of a call that waited for a person's approval. Waits a while if there is none"
    " yet. Never runs anything again.",
    {
        "type": "object",
        "properties": {"call_id": {"type": "string", "description": "From that call's answer."}},
        "required": ["call_id"],
        "additionalProperties": False,
    },
    "read",
)


def listing(tools: list[Tool]) -> types.ListToolsResult:
    offered = [tool for tool in tools if tool.name != COLLECT]
    if any(tool.tier == "consequential" for tool in offered):
        offered.append(_COLLECT)
    return types.ListToolsResult(
        tools=[
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.parameters,
                annotations=_HINTS[tool.tier],
                _meta={"gatecell/tier": tool.tier},
            )
            for tool in offered
        ]
    )


def tool_result(answer: Answer) -> types.CallToolResult:
    content: list[types.ContentBlock] = [types.TextContent(text=text) for text in answer.texts]
    content += [
        types.ImageContent(data=picture.base64, mime_type=picture.media_type)
        for picture in answer.pictures
    ]
    facts = answer.result and {
        "gatecell/outcome": answer.result.outcome.value,
        "gatecell/call_id": answer.result.call_id,
        "gatecell/run_id": answer.result.run_id,
    }
    return types.CallToolResult(content=content, is_error=answer.failed, _meta=facts)
