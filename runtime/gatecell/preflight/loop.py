"""The loop that an agent framework runs: ask the model, make its calls, give it the results."""

import asyncio
import json
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from gatecell.client.results import Result
from gatecell.preflight.endpoint import Endpoint, EndpointError, Message
from gatecell.preflight.stage import Stage

_CALLS_A_TURN = 32


class Ending(StrEnum):
    ANSWERED = "answered"
    TURNS = "out of turns"
    TIME = "out of time"
    ENDPOINT = "endpoint failed"


@dataclass
class Conversation:
    messages: list[Message]
    results: list[Result] = field(default_factory=list)
    said: list[str] = field(default_factory=list)
    """The text of each of the model's replies."""
    ending: Ending = Ending.TURNS
    error: str = ""

    @property
    def answer(self) -> str:
        return self.said[-1] if self.ending is Ending.ANSWERED else ""


async def converse(
    endpoint: Endpoint, stage: Stage, system: str, prompt: str, turns: int, timeout: float
) -> Conversation:
    """Raises an EndpointError only for the first request, which no model can have spoilt."""
    talk = Conversation([{"role": "system", "content": system}] if system else [])
    talk.messages.append({"role": "user", "content": prompt})
    try:
        async with asyncio.timeout(timeout):
            for _ in range(turns):
                if not await _turn(endpoint, stage, talk):
                    talk.ending = Ending.ANSWERED
                    break
    except TimeoutError:
        talk.ending = Ending.TIME
    except EndpointError as error:
        if not talk.said:
            raise
        talk.ending, talk.error = Ending.ENDPOINT, str(error)
    return talk


async def _turn(endpoint: Endpoint, stage: Stage, talk: Conversation) -> bool:
    """Whether the model made calls."""
    reply = await endpoint.reply(talk.messages, stage.tools())
    talk.said.append(_text(reply.get("content")))
    asked = reply.get("tool_calls") or []
    calls: list[Message] = []
    answers: list[Message] = []
    for raw in (asked if isinstance(asked, list) else [asked])[:_CALLS_A_TURN]:
        call = _mapping(raw)
        function = _mapping(call.get("function"))
        name, arguments = str(function.get("name") or ""), _as_text(function.get("arguments"))
        # A wrong name or broken JSON goes to the gate, whose message helps the model to mend it.
        result = await stage.call(name, arguments)
        talk.results.append(result)
        given = call.get("id")
        usable = given and isinstance(given, str) and all(given != c["id"] for c in calls)
        call_id = given if usable else result.call_id[-9:]
        # Servers parse the history, and refuse one with a nameless call or with broken JSON.
        echo = {
            "name": name or "unnamed",
            "arguments": arguments if _is_object(arguments) else "{}",
        }
        calls.append(call | {"id": call_id, "type": "function", "function": echo})
        answers.append({"role": "tool", "tool_call_id": call_id, "content": result.for_model})
    # Other fields stay, since some models need their reasoning back.
    kept = {key: value for key, value in reply.items() if value is not None}
    talk.messages += (kept | {"role": "assistant", "tool_calls": calls}, *answers)
    return bool(calls)


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(content: object) -> str:
    if isinstance(content, list):
        return "".join(str(_mapping(part).get("text", "")) for part in content)
    return str(content or "")


def _as_text(arguments: object) -> str:
    """Some servers send an object in place of its JSON, and nothing for no arguments."""
    if arguments is None or isinstance(arguments, str):
        return (arguments or "").strip() or "{}"
    return json.dumps(arguments)


def _is_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
