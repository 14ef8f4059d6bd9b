"""What is particular to one framework."""

import asyncio
import copy
import dataclasses
import json
from concurrent.futures import ThreadPoolExecutor

import agents
import pydantic_ai
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from pydantic_ai.messages import ModelMessagesTypeAdapter

from gatecell import AsyncClient
from gatecell.errors import BadRequest
from gatecell.integrations.langchain import tools
from gatecell.integrations.openai_agents import with_tools
from gatecell.integrations.pydantic_ai import toolset
from tests.harness import eventually
from tests.integrations.agents import with_langchain, with_openai_agents, with_pydantic_ai
from tests.integrations.agents.serving import approve_all, started, steps, waiting


async def rejected_elsewhere(server, run, paused, agent):
    """A new adapter, which knows only what the saved state holds, and the state to go on with."""
    agent = with_tools(agent, server.agent, run_id=run)
    state = await agents.RunState.from_string(agent, paused.to_state().to_string())
    state.reject(state.get_interruptions()[0])
    return agent, state


def script(tool, arguments, call_id="call_0"):
    return json.dumps([[call_id, tool, arguments]])


class TestLangChain:
    def test_a_call_with_no_thread_and_no_run_says_what_to_pass(self, server):
        agent = create_agent(with_langchain.Model(), tools(server.agent))
        with pytest.raises(BadRequest, match="run_id=, or a thread_id"):
            agent.invoke({"messages": [script("echo", {})]})

    def test_an_async_client_is_refused_by_name(self, server):
        with pytest.raises(BadRequest, match="not AsyncClient"):
            tools(AsyncClient(server.address, api_key="key"))

    def test_outside_a_graph_each_call_is_new_and_waits_in_place(self, server, run):
        by_name = {tool.name: tool for tool in tools(server.agent, run_id=run)}
        assert '{"n":1}' in by_name["echo"].invoke({"n": 1})
        call = {"type": "tool_call", "id": "call_0", "name": "ask", "args": {"n": 2}}
        with ThreadPoolExecutor(1) as thread:
            for _ in range(2):
                message = thread.submit(by_name["ask"].invoke, call)
                [approved] = eventually(lambda: approve_all(server, run))
                assert message.result().artifact == {"call_id": approved, "outcome": "ok"}

    def test_the_model_and_the_callbacks_see_only_the_tool_s_own_arguments(self, server, run):
        seen = []

        class Watcher(BaseCallbackHandler):
            def on_tool_start(self, *_, inputs, **__):
                seen.append(inputs)

        made = tools(server.agent, run_id=run)
        state = create_agent(with_langchain.Model(), made).invoke(
            {"messages": [script("echo", {"n": "x"})]}, {"callbacks": [Watcher()]}
        )
        assert seen == [{"n": "x"}]
        assert state["messages"][2].status == "error"
        for tool, listed in zip(made, server.agent.list_tools(), strict=True):
            offered = convert_to_openai_tool(tool)["function"]["parameters"]
            assert offered["properties"] == listed.parameters["properties"]

    def test_an_answer_rejects_only_the_call_that_it_names(self, server):
        agent = with_langchain.OwnGraph(server.agent)
        assert agent.say(("ask", {"n": 1}), ("ask", {"n": 2})) is None
        kept, rejected = waiting(server, agent.run)
        for answer in ({"reject": ["no such call", 5]}, {"reject": True}, {"reject": [rejected]}):
            assert agent.answer(Command(resume=answer)) is None
        assert agent.resume() is None
        assert approve_all(server, agent.run) == [kept]
        assert agent.resume()
        assert server.agent.get_call(rejected).outcome == "cancelled"
        assert started(server, agent.run) == 1

    def test_false_withdraws_no_call_that_it_may_not_be_meant_for(self, server):
        agent = with_langchain.OwnGraph(server.agent)
        assert agent.say(("ask", {"n": 1}), ("ask", {"n": 2})) is None
        both = set(waiting(server, agent.run))
        assert agent.resume(approved=False) is None
        [shown] = agent.graph.get_state(agent.config).interrupts
        assert agent.answer(Command(resume=shown.value["to_reject"])) is None
        assert agent.resume() is None
        assert set(waiting(server, agent.run)) == both - {shown.value["call_id"]}

    def test_false_withdraws_a_call_that_has_an_interrupt_of_its_own(self, server):
        agent = with_langchain.Prebuilt(server.agent)
        assert agent.say(("ask", {"n": 1}), ("ask", {"n": 2})) is None
        kept, rejected = agent.graph.get_state(agent.config).interrupts
        assert agent.answer(Command(resume={kept.id: True, rejected.id: False})) is None
        assert waiting(server, agent.run) == [kept.value["call_id"]]

    def test_a_node_may_make_one_call_twice_and_its_resume_repeats_neither(self, server):
        agent = with_langchain.OwnGraph(server.agent)
        by_name = {tool.name: tool for tool in tools(server.agent)}

        def node(_):
            heard = [by_name[name].invoke({"n": 1}) for name in ("echo", "echo", "ask")]
            return {"messages": [json.dumps([(text, []) for text in heard])]}

        graph = StateGraph(MessagesState).add_node(node).add_edge(START, "node")
        agent.graph = graph.compile(agent.saver)
        assert agent.say() is None
        assert started(server, agent.run) == 2
        approve_all(server, agent.run)
        assert agent.resume()
        assert steps(server, agent.run) == 3

    def test_an_update_of_the_paused_state_repeats_no_call(self, server):
        agent = with_langchain.OwnGraph(server.agent)
        assert agent.say(("echo", {"n": 1}), ("ask", {"n": 2})) is None
        agent.graph.update_state(agent.config, {"messages": []}, as_node="model")
        approve_all(server, agent.run)
        assert agent.answer(None)
        assert steps(server, agent.run) == 2


class TestOpenAiAgents:
    async def test_the_sdk_s_approval_waits_for_the_server_s(self, server, run):
        agent = with_tools(with_openai_agents.agent(), server.agent, run_id=run)
        session = agents.SQLiteSession(run)
        for turn in (1, 2):
            paused = await agents.Runner.run(agent, script("ask", {"n": 1}), session=session)
            state = await agents.RunState.from_string(agent, paused.to_state().to_string())
            state.approve(*state.get_interruptions())
            resumed = asyncio.create_task(agents.Runner.run(agent, state, session=session))
            assert not (await asyncio.wait([resumed], timeout=0.3))[0]
            assert started(server, run) == turn - 1
            assert len(approve_all(server, run)) == 1
            assert "ok" in (await resumed).final_output
        assert steps(server, run) == 2

    async def test_a_streamed_run_takes_its_run_from_the_context(self, server, run):
        agent = with_tools(with_openai_agents.agent(), server.agent, run_id=lambda c: c.context)
        streamed = agents.Runner.run_streamed(agent, script("echo", {"n": 1}), context=run)
        async for _ in streamed.stream_events():
            pass
        assert started(server, run) == 1

    async def test_a_call_with_no_run_says_what_to_pass(self, server):
        agent = with_tools(with_openai_agents.agent(), server.agent)
        with pytest.raises(agents.UserError, match="run_id=, or a group_id"):
            await agents.Runner.run(agent, script("echo", {}))

    @pytest.mark.parametrize("duplicate", [copy.copy, dataclasses.replace, lambda tool: tool])
    async def test_a_tool_s_guardrail_comes_before_the_call(self, server, run, duplicate):
        @agents.tool_input_guardrail
        def refuse(_):
            return agents.ToolGuardrailFunctionOutput.reject_content("Not this.")

        agent = with_tools(with_openai_agents.agent(), server.agent, run_id=run)
        agent.tools = [duplicate(tool) for tool in agent.tools]
        for tool in agent.tools:
            tool.tool_input_guardrails = [refuse]
        assert "Not this." in (await agents.Runner.run(agent, script("echo", {}))).final_output
        assert steps(server, run) == 0

    async def test_the_agent_keeps_its_hooks(self, server, run):
        seen = []

        class Hooks(agents.AgentHooks):
            async def on_llm_start(self, *_):
                seen.append("model")

            async def on_tool_end(self, *_):
                seen.append("tool")

        agent = with_tools(with_openai_agents.agent(hooks=Hooks()), server.agent, run_id=run)
        await agents.Runner.run(agent, script("echo", {}))
        assert seen == ["model", "tool", "model"]

    async def test_rejecting_a_call_that_was_never_sent_does_not_run_it(self, server, run):
        agent = with_tools(with_openai_agents.agent(), server.agent, run_id=run)
        for tool in agent.tools:
            tool.needs_approval = True
        state = (await agents.Runner.run(agent, script("echo", {}))).to_state()
        state.reject(*state.get_interruptions())
        await agents.Runner.run(agent, state)
        assert server.audit(run=run) == []

    async def test_a_rejection_withdraws_though_the_model_is_not_asked_again(self, server, run):
        stopping = with_openai_agents.agent(tool_use_behavior="stop_on_first_tool")
        agent = with_tools(stopping, server.agent, run_id=run)
        calls = json.dumps([["call_0", "echo", {}], ["call_1", "ask", {}]])
        paused = await agents.Runner.run(agent, calls)
        [call] = waiting(server, run)
        await agents.Runner.run(*await rejected_elsewhere(server, run, paused, stopping))
        assert server.agent.get_call(call).outcome == "cancelled"

    async def test_a_rejection_withdraws_where_the_provider_keeps_the_history(self, server, run):
        model = ScriptedModel([[function_call("ask", {}, call_id="c")], [assistant_message("no")]])
        bare = agents.Agent("scripted", model=model)
        agent = with_tools(bare, server.agent, run_id=run)
        paused = await agents.Runner.run(agent, "Ask.", conversation_id="conv_1")
        [call] = waiting(server, run)
        await agents.Runner.run(*await rejected_elsewhere(server, run, paused, bare))
        assert server.agent.get_call(call).outcome == "cancelled"

    async def test_a_rejection_withdraws_while_another_call_waits(self, server, run):
        bare = with_openai_agents.agent()
        calls = json.dumps([["call_0", "ask", {"n": 1}], ["call_1", "ask", {"n": 2}]])
        paused = await agents.Runner.run(with_tools(bare, server.agent, run_id=run), calls)
        agent, state = await rejected_elsewhere(server, run, paused, bare)
        state.approve(state.get_interruptions()[-1])
        resumed = asyncio.create_task(agents.Runner.run(agent, state))
        await asyncio.to_thread(eventually, lambda: len(waiting(server, run)) == 1)
        [kept] = waiting(server, run)
        assert json.loads(server.admin.get_approval(kept).arguments) == {"n": 2}
        server.admin.deny(kept)
        await resumed

    async def test_the_same_input_and_id_with_other_arguments_is_a_new_call(self, server, run):
        for n in (1, 2):
            replies = [[function_call("ask", {"n": n}, call_id="call_0")]]
            bare = agents.Agent("scripted", model=ScriptedModel(replies))
            await agents.Runner.run(with_tools(bare, server.agent, run_id=run), "Go on.")
        assert len(waiting(server, run)) == 2


class TestPydanticAi:
    def test_an_approval_with_other_arguments_replaces_the_waiting_call(self, server):
        agent = with_pydantic_ai.PydanticAi(server.agent)
        assert agent.say(("ask", {"n": 1})) is None
        [first] = waiting(server, agent.run)
        changed = pydantic_ai.ToolApproved(override_args={"n": 2})
        assert agent.resume(changed) is None
        assert server.agent.get_call(first).outcome == "cancelled"
        approve_all(server, agent.run)
        assert '{"n":2}' in agent.resume(changed)[0].text
        assert started(server, agent.run) == 1

    def test_a_denial_that_comes_too_late_tells_the_model_what_ran(self, server):
        agent = with_pydantic_ai.PydanticAi(server.agent)
        assert agent.say(("ask", {"n": 1})) is None
        server.agent.wait(*approve_all(server, agent.run))
        assert '{"n":1}' in agent.resume(approved=False)[0].text
        kept = ModelMessagesTypeAdapter.validate_json(agent.history)
        assert kept[-2].parts[0].outcome == "success"

    def test_a_denial_withdraws_while_another_call_still_waits(self, server):
        agent = with_pydantic_ai.PydanticAi(server.agent)
        assert agent.say(("ask", {"n": 1}), ("ask", {"n": 2})) is None
        decisions = pydantic_ai.DeferredToolResults(approvals={"call_0": False, "call_1": True})
        assert agent.answer(deferred_tool_results=decisions) is None
        [kept] = waiting(server, agent.run)
        assert json.loads(server.admin.get_approval(kept).arguments) == {"n": 2}

    def test_a_denial_withdraws_a_call_under_a_prefix(self, server):
        agent = with_pydantic_ai.PydanticAi(server.agent)
        agent.toolset = agent.toolset.prefixed("cell")
        assert agent.say(("cell_slow_ask", {"n": 1})) is None
        [call] = waiting(server, agent.run)
        assert agent.resume(approved=False)
        assert server.agent.get_call(call).outcome == "cancelled"

    async def test_refusals_do_not_use_up_the_agent_s_retries(self, server, run):
        def insist(messages, _):
            if len(messages) > 14:
                return pydantic_ai.ModelResponse([pydantic_ai.TextPart("I give up.")])
            return pydantic_ai.ModelResponse([pydantic_ai.ToolCallPart("echo", {"n": "x"}, "c")])

        model = with_pydantic_ai.FunctionModel(insist)
        agent = pydantic_ai.Agent(model, toolsets=[toolset(server.agent, run_id=run)])
        assert (await agent.run("Go.")).output == "I give up."
        assert server.agent.open_run(run).spent.refusals == 7
