"""A warm call through each framework's adapter, against the same call over plain gRPC.

The clock runs from where a framework hands over a tool call until it has the result. The model and
the framework's own loop are outside it.
"""

import asyncio
import itertools
import json
import time
from collections.abc import Callable, Iterator

from agents import Agent
from agents.tool_context import ToolContext
from pydantic_ai import RunContext
from pydantic_ai.models.test import TestModel
from pydantic_ai.usage import RunUsage

from benchmarks.harness import Figure, Options, WrongOutput, percentile, server
from benchmarks.harness.load import ADDITION
from gatecell import Client
from gatecell.integrations import anthropic, langchain, openai, openai_agents, pydantic_ai

_TOOL, _RUN, _PLAIN = "run_python", "adapters", "plain gRPC"
_ARGUMENTS = {"code": ADDITION.code}
_TEXT = json.dumps(_ARGUMENTS)
_SETTLE = 0.05
Way = Callable[[str], str]
"""Makes a call with this tool-call id, and returns the text for the model."""


def measure(options: Options) -> Iterator[Figure]:
    ids = (f"call_{n}" for n in itertools.count())
    with server.started(ADDITION.image, warm=1) as gatecell, asyncio.Runner() as loop:
        ways = _frameworks(gatecell.client, loop) | _loops(gatecell.client)
        ways = {
            _PLAIN: lambda _: gatecell.client.execute(_TOOL, _ARGUMENTS, run_id=_RUN).for_model,
            **ways,
        }
        samples: dict[str, list[float]] = {name: [] for name in ways}
        for _ in range(1 + options.count(12)):
            for name, way in ways.items():
                used = {cell["Id"] for cell in gatecell.cells()}
                began = time.perf_counter()
                heard = way(next(ids))
                samples[name].append(time.perf_counter() - began)
                if f"\n{ADDITION.output}" not in heard:
                    raise WrongOutput(f"through {name} the model heard {heard!r}")
                gatecell.settle(used)
                time.sleep(_SETTLE)  # A running cell may still be starting its worker.
    medians = {name: percentile(taken[1:], 50) for name, taken in samples.items()}
    plain = medians.pop(_PLAIN)
    yield Figure(f"{_PLAIN}, p50", plain * 1000, "ms")
    for name, median in medians.items():
        yield Figure(f"{name} over {_PLAIN}", median / plain, "x", at_most=2)


def _frameworks(client: Client, loop: asyncio.Runner) -> dict[str, Way]:
    [chained] = langchain.tools(client, run_id=_RUN)
    [function] = openai_agents.with_tools(Agent("measured"), client, run_id=_RUN).tools
    toolset, model = pydantic_ai.toolset(client, run_id=_RUN), TestModel()

    def tool_call(call: str) -> dict[str, object]:
        return {"type": "tool_call", "id": call, "name": _TOOL, "args": _ARGUMENTS}

    async def through_agents(call: str) -> str:
        context = ToolContext(None, tool_name=_TOOL, tool_call_id=call, tool_arguments=_TEXT)
        await function.needs_approval(context, _ARGUMENTS, call)
        return await function.on_invoke_tool(context, _TEXT)

    async def through_pydantic_ai(call: str) -> str:
        context = RunContext(deps=None, model=model, usage=RunUsage(), tool_call_id=call)
        tools = await toolset.get_tools(context)
        return await toolset.call_tool(_TOOL, _ARGUMENTS, context, tools[_TOOL])

    return {
        "LangChain": lambda call: chained.invoke(tool_call(call)).content,
        "LangChain, async": lambda call: loop.run(chained.ainvoke(tool_call(call))).content,
        "OpenAI Agents": lambda call: loop.run(through_agents(call)),
        "Pydantic AI": lambda call: loop.run(through_pydantic_ai(call)),
    }


def _loops(client: Client) -> dict[str, Way]:
    chat, responses = openai.ChatTools(client), openai.ResponsesTools(client)
    messages = anthropic.MessagesTools(client)
    function = {"name": _TOOL, "arguments": _TEXT}

    def through_chat(call: str) -> str:
        said = {"choices": [{"message": {"tool_calls": [{"id": call, "function": function}]}}]}
        return chat.dispatch(said, run_id=_RUN)[0]["content"]

    def through_responses(call: str) -> str:
        said = {"output": [{"type": "function_call", "call_id": call, **function}]}
        return responses.dispatch(said, run_id=_RUN)[0]["output"]

    def through_messages(call: str) -> str:
        said = {"content": [{"type": "tool_use", "id": call, "name": _TOOL, "input": _ARGUMENTS}]}
        return messages.dispatch(said, run_id=_RUN)[0]["content"][0]["content"][0]["text"]

    return {
        "Chat Completions": through_chat,
        "Responses": through_responses,
        "Messages": through_messages,
    }
