import asyncio
import json

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults
from pydantic_ai.messages import (
    ModelMessagesTypeAdapter,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.models.function import FunctionModel

from gatecell.integrations.pydantic_ai import toolset
from tests.integrations.agents.scripts import Conversation, Heard


def _respond(messages, _):
    parts = messages[-1].parts
    results = [part for part in parts if isinstance(part, ToolReturnPart)]
    if not results:
        script = json.loads(parts[-1].content)
        calls = [ToolCallPart(tool, json.dumps(given), call) for call, tool, given in script]
        return ModelResponse(calls)
    heard = [
        Heard(one.content[0] if one.files else one.content, [file.base64 for file in one.files])
        for one in sorted(results, key=lambda one: one.tool_call_id)
    ]
    return ModelResponse([TextPart(json.dumps(heard))])


def model():
    return FunctionModel(_respond)


class PydanticAi(Conversation):
    def start(self, saved):
        self.agent = Agent(model(), output_type=[str, DeferredToolRequests])
        self.toolset = toolset(self.client)
        self.history, self.waiting = saved or (b"[]", [])

    def answer(self, *prompt, **options):
        running = self.agent.run(
            *prompt,
            message_history=ModelMessagesTypeAdapter.validate_json(self.history),
            conversation_id=self.run,
            toolsets=[self.toolset],
            **options,
        )
        result = asyncio.run(running)
        self.history = result.all_messages_json()
        if isinstance(result.output, str):
            return result.output
        self.waiting = [call.tool_call_id for call in result.output.approvals]
        return None

    def turn(self, script):
        return self.answer(script)

    def go_on(self, approved):
        decisions = DeferredToolResults(approvals=dict.fromkeys(self.waiting, approved))
        return self.answer(deferred_tool_results=decisions)

    def save(self):
        return self.history, self.waiting
