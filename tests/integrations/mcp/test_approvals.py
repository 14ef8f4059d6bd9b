import asyncio

import pytest
from mcp.shared.exceptions import MCPError

from gatecell import AsyncClient
from gatecell.client.home import Home
from gatecell.integrations.mcp.reach import Named
from tests.harness import approve, eventually
from tests.integrations.mcp.doors import call_id, in_process, outcome, text


@pytest.fixture
def waiting(server, request):
    def ids():
        every = server.admin.list_approvals()
        return [asked.call_id for asked in every if asked.run_id == request.node.name]

    return ids


@pytest.fixture
def new_door(server, request, tmp_path):
    def opened(**options):
        reach = Named(AsyncClient(server.address, api_key=server.agent.api_key))
        return in_process(reach, Home(tmp_path / "state"), request.node.name, **options)

    return opened


def let_run(server, call):
    approve(server.admin, call)
    assert server.agent.wait(call, 60).ok


def ran(server, run):
    return len(server.audit(run=run, kind="result", outcome="ok"))


async def test_a_repeat_after_the_clients_timeout_collects_the_call(
    server, connect, mode, waiting, request
):
    async with connect(mode=mode) as client:
        for _ in range(2):
            with pytest.raises(MCPError, match="imed out"):
                await client.call_tool("ask", {"n": 71}, read_timeout_seconds=1.5)
        [call] = waiting()
        await asyncio.to_thread(let_run, server, call)
        result = await client.call_tool("ask", {"n": 71})
        assert (outcome(result), call_id(result), result.is_error) == ("ok", call, False)
        assert "71" in text(result)
        assert ran(server, request.node.name) == 1

        again = asyncio.create_task(client.call_tool("ask", {"n": 71}))
        [second] = await asyncio.to_thread(eventually, waiting)
        server.admin.deny(second, "Once is enough.")
        assert "Once is enough." in text(await again)


async def test_a_call_is_collected_by_its_id_in_its_own_run_only(server, connect, request):
    async with connect() as client, connect(run="a-strangers") as stranger:
        asked = await client.call_tool("ask", {"n": 72})
        assert (outcome(asked), asked.is_error) == ("needs_approval", True)
        assert "same call again" in text(asked)
        which = {"call_id": call_id(asked)}
        let_run(server, call_id(asked))
        for arguments in (which, {"call_id": "unknown"}, {"call_id": 1}, {}):
            assert "a call of yours" in text(
                await stranger.call_tool("gatecell_collect", arguments)
            )
        assert outcome(await client.call_tool("gatecell_collect", which)) == "ok"
    assert ran(server, request.node.name) == 1


async def approved_late(server, client, waiting):
    """Two requests wait, as from a client that gave up on each without cancelling it."""
    requests = [asyncio.create_task(client.call_tool("ask", {"n": 73}))]
    [call] = await asyncio.to_thread(eventually, waiting)
    await asyncio.sleep(0.2)
    requests.append(asyncio.create_task(client.call_tool("ask", {"n": 73})))
    await asyncio.sleep(1.1)
    await asyncio.to_thread(let_run, server, call)
    assert {call_id(result) for result in await asyncio.gather(*requests)} == {call}
    return call


async def test_a_late_result_is_given_once_more_under_the_older_revisions(
    server, connect, waiting, request
):
    async with connect(mode="legacy") as client:
        call = await approved_late(server, client, waiting)
        repeat = await client.call_tool("ask", {"n": 73})
    assert (call_id(repeat), outcome(repeat)) == (call, "ok")
    assert text(repeat).startswith("Nothing was run just now")
    assert ran(server, request.node.name) == 1


async def test_a_late_result_is_not_given_again_under_the_newest(server, connect, waiting):
    async with connect() as client:
        await approved_late(server, client, waiting)
        repeat = asyncio.create_task(client.call_tool("ask", {"n": 73}))
        server.admin.deny(*await asyncio.to_thread(eventually, waiting))
        assert outcome(await repeat) == "denied"


async def test_a_late_result_is_not_given_again_after_an_edit(server, new_door, waiting, tmp_path):
    (project := tmp_path / "project").mkdir()
    async with new_door(folder=project, mode="legacy") as client:
        await approved_late(server, client, waiting)
        (project / "new").touch()
        repeat = asyncio.create_task(client.call_tool("ask", {"n": 73}))
        server.admin.deny(*await asyncio.to_thread(eventually, waiting))
        assert outcome(await repeat) == "denied"


async def test_a_waiting_call_outlives_its_door(server, new_door):
    async with new_door(hold=0.1) as client:
        call = call_id(await client.call_tool("ask", {"n": 74}))
    let_run(server, call)
    async with new_door(mode="legacy") as client:
        result = await client.call_tool("ask", {"n": 74})
    assert (call_id(result), outcome(result)) == (call, "ok")
