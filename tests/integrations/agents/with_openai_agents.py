import asyncio
import json
from itertools import takewhile

from agents import Agent, Runner, RunState, set_trace_processors
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from gatecell.integrations.openai_agents import with_tools
from tests.integrations.agents.scripts import Conversation, heard_in

set_trace_processors([])  # The default one sends traces to OpenAI.


def _respond(request):
    last = request.input[-1]
    if last.get("role") == "user":
        script = json.loads(last["content"])
        return [function_call(tool, given, call_id=call) for call, tool, given in script]
    results = takewhile(lambda one: "output" in one, reversed(request.input))
    ordered = sorted(results, key=lambda one: one["call_id"])
    return [assistant_message(json.dumps([heard_in(one["output"]) for one in ordered]))]


def agent(**options):
    return Agent("scripted", model=ScriptedModel([ModelStep.respond(_respond)] * 20), **options)


class Agents(Conversation):
    pauses_again = False

    def start(self, saved):
        self.agent = with_tools(agent(), self.client)
        self.history, self.state = [], saved

    async def answer(self, given):
        result = await Runner.run(self.agent, given, run_config={"group_id": self.run})
        if result.interruptions:
            self.state = result.to_state().to_string()
            return None
        self.history = result.to_input_list()
        return result.final_output

    def turn(self, script):
        return asyncio.run(self.answer([*self.history, {"role": "user", "content": script}]))

    def go_on(self, approved):
        async def decide():
            state = await RunState.from_string(self.agent, self.state)
            for item in state.get_interruptions():
                (state.approve if approved else state.reject)(item)
            return await self.answer(state)

        return asyncio.run(decide())

    def save(self):
        return self.state
