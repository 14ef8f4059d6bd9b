"""Tool definitions and dispatch for Anthropic's Messages API. It needs no SDK."""

from collections.abc import Mapping, Sequence
from typing import Any

from gatecell.client.blocking import Client
from gatecell.integrations.loops import Asked, Json, Loop
from gatecell.integrations.toolbox import Reply


class MessagesTools(Loop):
    def __init__(self, client: Client, *, pictures: bool = True) -> None:
        super().__init__(client, pictures)
        self.definitions: list[Any] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in self._toolbox.tools
        ]

    def _read(self, response: Mapping[str, Any]) -> list[Asked]:
        blocks = response["content"]
        asked = [Asked(b["id"], b["name"], b["input"]) for b in blocks if b["type"] == "tool_use"]
        if (
            asked
            and response.get("stop_reason") == "max_tokens"
            and blocks[-1]["type"] == "tool_use"
        ):
            # Cut-off arguments come as a whole object, and must not pass the gate as one.
            asked[-1] = asked[-1]._replace(arguments="{")
        return asked

    def _write(self, answers: Sequence[tuple[str, Reply]]) -> list[Json]:
        return [{"role": "user", "content": [_result(*answer) for answer in answers]}]


def _result(call_id: str, reply: Reply) -> Json:
    content: list[Json] = [{"type": "text", "text": reply.text}]
    # The API takes only text in an error.
    for picture in () if reply.failed else reply.pictures:
        source = {"type": "base64", "media_type": picture.media_type, "data": picture.base64}
        content.append({"type": "image", "source": source})
    return {
        "type": "tool_result",
        "tool_use_id": call_id,
        "content": content,
        "is_error": reply.failed,
    }
