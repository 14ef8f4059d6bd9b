"""The blocking and the asynchronous client."""

import asyncio
import itertools
import json
import subprocess
import sys
from contextlib import aclosing, closing

import pytest

from gatecell import AsyncClient, Client, Outcome, Tls
from gatecell.errors import BadRequest, Disconnected, NotFound, Unauthenticated
from tests.harness import ASK, ECHO, NAP, Server, config, eventually


@pytest.fixture(scope="module")
def server():
    tools = {"echo": ECHO, "ask": ASK, "nap": NAP, "paced": ECHO | {"rate": "2/500ms"}}
    with Server(config(tools, capacity={"cells": 3, "queue": 0})) as running:
        yield running


@pytest.fixture
async def agent(server):
    async with AsyncClient(server.address, api_key=server.agent.api_key) as client:
        yield client


ITEMS = [{"n": 0}, {"n": 1}, {"n": "two"}, {"n": 3}, {"n": 4}, {"n": 5}]
PRINTED = ['{"n":0}', '{"n":1}', "", '{"n":3}', '{"n":4}', '{"n":5}']


def test_map_keeps_the_order_and_waits_out_a_rate_limit(server):
    assert [result.stdout for result in server.agent.map("paced", ITEMS)] == PRINTED


async def test_the_async_map_does_the_same(agent):
    assert [result.stdout async for result in agent.map("paced", ITEMS)] == PRINTED


def test_map_takes_from_an_endless_input_only_as_needed(server):
    with closing(server.agent.map("unknown", itertools.repeat({}))) as results:
        assert {result.outcome for result in itertools.islice(results, 50)} == {Outcome.BLOCKED}


async def test_the_async_client_streams_waits_and_raises_alike(server, agent):
    async with aclosing(agent.stream("nap")) as events:
        first, output = await anext(events), await anext(events)
        assert output == (first.call_id, "stdout", b"begun\n")
    assert (await agent.wait(first.call_id, timeout=60)).outcome is Outcome.CANCELLED
    async with AsyncClient(server.address, api_key=server.admin.api_key) as admin:
        call = (await agent.execute("ask", {"n": 1})).call_id
        await admin.approve(await admin.get_approval(call))
    assert (await agent.wait(call)).stdout == '{"n":1}'
    with pytest.raises(NotFound):
        await agent.cancel("no-such-call")


async def test_cancelling_the_task_cancels_the_call(server, agent):
    task = asyncio.create_task(agent.execute("nap", run_id="task"))
    [decision] = await asyncio.to_thread(eventually, lambda: server.audit(run="task"))
    task.cancel()
    assert (await agent.wait(decision["call"], timeout=60)).outcome is Outcome.CANCELLED


def test_listed_tools_are_ready_for_a_model(server):
    tools = {tool.name: tool for tool in server.agent.list_tools()}
    python = tools["run_python"]
    assert (python.tier, tools["ask"].tier) == ("write", "consequential")
    assert (python.parameters["type"], python.parameters["required"]) == ("object", ["code"])
    assert "Python" in python.description


def test_address_and_key_come_from_the_environment(server, monkeypatch):
    for name, value in server.env_for(server.agent).items():
        monkeypatch.setenv(name, value)
    with Client() as client:
        assert client.list_tools() == server.agent.list_tools()


def test_a_missing_key_says_how_to_get_one(monkeypatch):
    monkeypatch.delenv("GATECELL_API_KEY", raising=False)
    with pytest.raises(Unauthenticated, match="gatecell keys create"):
        Client()


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"address": "7411"}, "127.0.0.1:7411"), ({"tls": Tls("absent.pem")}, "absent.pem")],
)
def test_unusable_settings_are_named(options, cause):
    with pytest.raises(BadRequest, match=cause):
        Client(api_key="k", **options)


def test_an_absent_server_is_named(tmp_path):
    client = Client(f"unix:{tmp_path}/none", api_key="k")
    with client, pytest.raises(Disconnected, match=f"{tmp_path}/none"):
        client.list_tools()


def test_what_json_cannot_hold_is_refused_before_it_is_sent(server):
    with pytest.raises(BadRequest, match="bytes"):
        server.agent.execute("echo", {"n": b"1"})


@pytest.mark.parametrize(
    ("statement", "allowed"),
    [("import gatecell", set()), ("from gatecell import AsyncClient, Client, local", {"grpc"})],
)
def test_importing_loads_no_part_of_the_server(statement, allowed):
    code = f"{statement}; import json, sys; print(json.dumps(list(sys.modules)))"
    loaded = set(json.loads(subprocess.check_output([sys.executable, "-c", code])))
    heavy = {"grpc", "docker", "sqlalchemy", "pydantic", "sqlglot", "structlog", "gatecell.calls"}
    assert loaded & heavy == allowed
