"""The pages for agent developers, followed as written. Each function has the name of its page."""

import asyncio
import json
import re

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from gatecell.client.home import ALIVE, Home
from tests.docs import markdown
from tests.docs.page import offering, tool
from tests.harness import eventually
from tests.integrations.mcp.doors import outcome, over_http, text

_SUM = "run_python", {"code": "print(1 + 1)"}


def readme(page):
    page.not_run("make demo", because="it runs these tests")
    page.python("gatecell.local()", prints=("ok 42",))
    assert page.take("mcpServers") in [block.text for block in markdown.blocks("docs/mcp.md")]
    with page.serving(page.take("gatecell serve"), ready="listening"):
        page.shell("gatecell call", prints=("2",))


def api(page, server):
    page.python("with Client()", prints=("ok 2",))
    script = page.take("grpcurl")
    # The tests have no grpcurl, so the client sends its request.
    request = json.loads(re.search(r"-d '(.*)'", script)[1])
    assert "gatecell.v1.Runtime/Execute" in script.split()
    assert server.agent.execute(**request).stdout == "2\n"


def frameworks(page):
    """tests/integrations/frameworks/test_docs.py runs every block that is Python."""
    page.left = [block for block in page.left if not block.text.startswith("from ")]


def runs(page, server):
    page.python("open_run", client=server.agent)
    calls = [server.agent.execute("get_ticket", {"id": n}, run_id="chat-17") for n in (41, 42)]
    assert [call.outcome for call in calls] == ["ok", "blocked"]
    page.config("update_ticket", given=offering(update_ticket=tool(id="integer")))
    page.config("budget:", given=offering())


def workspaces(page, server):
    page.write("project/Makefile", "test:\n\techo passed >report.txt\n")
    assert "+passed" in page.shell("workspace put", {"r1": "project-1"})
    assert (page.folder / "project/report.txt").read_text() == "passed\n"
    page.config("install_packages:", given={"secrets": {"index": {"env": "INDEX"}}})


def mcp(page, server):
    asyncio.run(_over_http(page, server))
    page.env = {name: value for name, value in page.env.items() if "GATECELL_" not in name}
    try:
        asyncio.run(_personally(page))
    finally:
        eventually(lambda: Home(page.folder / ".local/state/gatecell").take(ALIVE)).close()


async def _over_http(page, server):
    script = page.take("--listen", {":7414": ":0", "127.0.0.1:7411": server.address})
    with page.serving(script, ready=r"http\S+/mcp") as said:
        port = re.search(r":\d+(?=/mcp)", said)[0]
        entry = json.loads(page.take('"url"', {":7414": port}))
        assert entry["headers"] == {"Authorization": "Bearer gck_..."}
        async with over_http(entry["url"], server.agent.api_key) as client:
            result = await client.call_tool(*_SUM)
    assert outcome(result) == "ok"


async def _personally(page):
    def started(entry):
        return Client(stdio_client(StdioServerParameters(**entry, env=page.env)), cache=None)

    shop = page.write("shop/prices.txt", "21\n").parent
    plain = json.loads(page.take("mcpServers"))["mcpServers"]["gatecell"]
    project = json.loads(page.take("--project", {"/home/me/shop": shop}))
    async with started(plain) as first, started(project) as second:
        assert "\n2\n" in text(await first.call_tool(*_SUM))
        result = await second.call_tool("run_shell", {"command": "sed -i s/21/42/ prices.txt"})
        fill = {
            "shop-3f9a01c2d4e5": result.meta["gatecell/run_id"],
            "gatecell approvals": "gatecell approvals list",  # The other stays until Ctrl-C.
        }
        assert "http://127.0.0.1:" in page.shell("workspace apply", fill)
    assert (shop / "prices.txt").read_text() == "42\n"
