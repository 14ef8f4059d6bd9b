"""What the scripted agents share. A user's message is a list of calls for the model to make, and
the model's last answer is what it heard from them. So a model needs no state of its own."""

import importlib
import json
import pickle
import sys
import uuid
from pathlib import Path
from typing import Any, NamedTuple

from gatecell import Client

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
FRAMEWORKS = {
    "langchain": "with_langchain.Prebuilt",
    "langchain async": "with_langchain.PrebuiltAsync",
    "langgraph": "with_langchain.OwnGraph",
    "openai agents": "with_openai_agents.Agents",
    "pydantic ai": "with_pydantic_ai.PydanticAi",
}
LOOPS = {
    "chat": "with_sdks.Chat",
    "responses": "with_sdks.Responses",
    "messages": "with_sdks.Messages",
}


class Heard(NamedTuple):
    text: str
    pictures: list[str]
    """In base64."""


class Conversation:
    """`say` and `resume` return what the model heard, or None if the agent has paused."""

    pauses_again = True

    def __init__(self, client: Client, run: str | None = None, saved: Any = None) -> None:
        self.client, self.run = client, run or uuid.uuid4().hex
        self.start(saved)

    def say(self, *calls: tuple[str, Any]) -> list[Heard] | None:
        """Ids count from `call_0` in every reply, as some providers' do."""
        script = [[f"call_{n}", tool, arguments] for n, (tool, arguments) in enumerate(calls)]
        return _heard(self.turn(json.dumps(script)))

    def resume(self, approved: bool = True) -> list[Heard] | None:
        return _heard(self.go_on(approved))

    def start(self, saved: Any) -> None:
        raise NotImplementedError

    def turn(self, script: str) -> str | None:
        raise NotImplementedError

    def go_on(self, approved: bool) -> str | None:
        raise NotImplementedError

    def save(self) -> Any:
        raise NotImplementedError


def conversation(kind: str, client: Client, *state: Any) -> Conversation:
    module, name = (FRAMEWORKS | LOOPS)[kind].split(".")
    return getattr(importlib.import_module(f"tests.integrations.agents.{module}"), name)(
        client, *state
    )


def heard_in(content: str | list[dict]) -> Heard:
    """From the content of a tool's result, in the words of any API."""
    if isinstance(content, str):
        return Heard(content, [])
    text, *images = content
    data = [one.get("base64") or one.get("image_url") or one["source"]["data"] for one in images]
    return Heard(text["text"], [one.removeprefix("data:image/png;base64,") for one in data])


def _heard(answer: str | None) -> list[Heard] | None:
    return None if answer is None else [Heard(*one) for one in json.loads(answer)]


if __name__ == "__main__":
    with Client() as client:
        for kind, run, saved in pickle.loads(Path(sys.argv[1]).read_bytes()):
            print(json.dumps(conversation(kind, client, run, saved).resume()))
