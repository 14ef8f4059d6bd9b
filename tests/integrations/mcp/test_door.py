import asyncio
import json

from tests.harness import eventually, exists
from tests.integrations.mcp.doors import DRAW, REVISIONS, SETTINGS, outcome, text


async def test_the_callers_tools_are_listed_with_tier_hints(connect, mode):
    async with connect(mode=mode) as client:
        assert client.protocol_version == REVISIONS[mode]
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert list(tools) == [*SETTINGS["callers"]["agent"]["tools"], "gatecell_collect"]
    hints = [tools[name].annotations for name in ("echo", "run_python", "ask")]
    assert [(hint.read_only_hint, hint.destructive_hint) for hint in hints] == [
        (True, False),
        (False, False),
        (False, True),
    ]


async def test_every_schema_is_a_plain_object_with_references_inlined(connect):
    async with connect() as client:
        schemas = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
    for schema in schemas.values():
        assert schema["type"] == "object"
        assert schema.keys().isdisjoint({"anyOf", "oneOf", "allOf", "$defs"})
    assert "$ref" not in json.dumps(schemas)
    assert schemas["plot"]["properties"]["at"]["properties"] == {"x": {"type": "integer"}}


async def test_a_picture_comes_back_as_an_image_and_a_false_one_does_not(connect, mode):
    async with connect(mode=mode) as client:
        result = await client.call_tool("run_python", {"code": DRAW})
    assert not result.is_error
    [image] = (block for block in result.content if block.type == "image")
    assert image.mime_type == "image/png"
    assert image.data in DRAW


async def test_refusals_and_failures_are_tool_errors(connect, mode):
    async with connect(mode=mode) as client:
        results = [
            await client.call_tool("no_such_tool"),
            await client.call_tool("echo", {"n": "many"}),
            await client.call_tool("run_shell", {"command": "echo twelve; exit 3"}),
        ]
    assert [outcome(result) for result in results] == ["blocked", "invalid", "failed"]
    assert all(result.is_error for result in results)
    assert "This tool is not available." in text(results[0])
    assert "twelve" in text(results[2])


async def test_large_integers_reach_the_tool_exactly(connect, mode):
    async with connect(mode=mode) as client:
        for number in (9007199254740993, -(10**30) - 1):
            assert str(number) in text(await client.call_tool("echo", {"n": number}))


async def test_progress_is_reported_and_cancelling_ends_the_call(server, connect, mode, request):
    reports = asyncio.Queue()

    async def progress(_done, _total, message):
        await reports.put(message)

    async with connect(mode=mode) as client:
        call = asyncio.create_task(client.call_tool("nap", progress_callback=progress))
        assert await reports.get() == "Running nap"
        call.cancel()
        [record] = await asyncio.to_thread(
            eventually, lambda: server.audit(run=request.node.name, kind="result")
        )
        assert outcome(await client.call_tool("echo")) == "ok"
    assert record["outcome"] == "cancelled"
    eventually(lambda: not (record.get("cell") and exists(record["cell"])))


async def test_clients_of_both_eras_hear_of_a_reload(server, connect):
    heard = asyncio.Event()

    async def on_message(message):
        if getattr(message, "method", "") == "notifications/tools/list_changed":
            heard.set()

    fewer = SETTINGS | {"callers": SETTINGS["callers"] | {"agent": {"tools": ["echo"]}}}
    async with (
        connect(mode="legacy", message_handler=on_message) as older,
        connect() as newer,
        newer.listen(tools_list_changed=True) as changes,
        asyncio.timeout(60),
    ):
        await older.list_tools()
        try:
            await asyncio.to_thread(server.reload, fewer)
            await anext(aiter(changes))
            await heard.wait()
            assert [tool.name for tool in (await older.list_tools()).tools] == ["echo"]
        finally:
            server.reload(SETTINGS)
