import asyncio
import copy
import json
from itertools import takewhile

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command

from gatecell.integrations.langchain import tools
from tests.integrations.agents.scripts import Conversation, heard_in


class Model(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **_):
        if isinstance(messages[-1], HumanMessage):
            script = json.loads(messages[-1].content)
            calls = [{"id": call, "name": tool, "args": given} for call, tool, given in script]
            message = AIMessage("", tool_calls=calls)
        else:
            results = takewhile(lambda one: isinstance(one, ToolMessage), reversed(messages))
            ordered = sorted(results, key=lambda one: one.tool_call_id)
            message = AIMessage(json.dumps([heard_in(one.content) for one in ordered]))
        return ChatResult(generations=[ChatGeneration(message=message)])


class Prebuilt(Conversation):
    """Each call is a task of its own."""

    def start(self, saved):
        self.saver, self.config = InMemorySaver(), {"configurable": {"thread_id": self.run}}
        if saved:
            self.saver.storage[self.run].update(saved[0])
            self.saver.writes.update(saved[1])
            self.saver.blobs.update(saved[2])
        self.graph = self.build(tools(self.client, pictures=True))

    def build(self, tools):
        return create_agent(Model(), tools, checkpointer=self.saver)

    def invoke(self, given):
        return self.graph.invoke(given, self.config)

    def answer(self, given):
        state = self.invoke(given)
        return None if "__interrupt__" in state else state["messages"][-1].content

    def turn(self, script):
        return self.answer({"messages": [HumanMessage(script)]})

    def go_on(self, approved):
        waiting = self.graph.get_state(self.config).interrupts
        return self.answer(Command(resume={one.id: approved for one in waiting}))

    def save(self):
        stores = self.saver.storage[self.run], self.saver.writes, self.saver.blobs
        return copy.deepcopy([dict(store) for store in stores])


class PrebuiltAsync(Prebuilt):
    def invoke(self, given):
        return asyncio.run(self.graph.ainvoke(given, self.config))


class OwnGraph(Prebuilt):
    """The calls of a reply share one task."""

    def build(self, tools):
        graph = StateGraph(MessagesState)
        graph.add_node("model", lambda state: {"messages": [Model().invoke(state["messages"])]})
        graph.add_node("tools", ToolNode(tools))
        graph.add_edge(START, "model").add_edge("tools", "model")
        graph.add_conditional_edges("model", tools_condition)
        return graph.compile(self.saver)
