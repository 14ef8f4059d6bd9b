"""Servers that do not come up, and what they list when they do."""

import asyncio
import json

import pytest

from gatecell.calls.wrapped_listing import LONGEST_DEFINITION, definitions
from gatecell.calls.wrapped_servers import survey
from gatecell.cells import CellFailed, Server
from gatecell.config.base import Mistake
from gatecell.config.profiles import Limits
from gatecell.config.root import Config
from tests.cells.harness import running
from tests.harness import config
from tests.wrapped import small

GOOD = {"name": "good", "inputSchema": {}}


@pytest.mark.parametrize(
    ("server", "said"),
    [
        ({"command": ["no-such-server"]}, "no-such-server: No such file"),
        ({"command": ["sh", "-c", "echo no licence >&2; exit 4"]}, "no licence.*with code 4"),
        (small.server({"QUIRK": "silent"}, start_timeout="300ms"), "not listed its tools after"),
        (small.server({"QUIRK": "endless list"}), "more than 100 pages"),
        (small.server({"QUIRK": "litters"}), "needs `ahead: false`"),
    ],
)
async def test_a_server_that_does_not_come_up_is_a_mistake_that_says_why(server, said):
    settings = config({"one": small.tool("s/echo", workspace="read")}, wrapped={"s": server})
    with pytest.raises(Mistake, match=said) as raised:
        await survey(Config.model_validate(settings), ["s"], print)
    assert raised.value.place == ("wrapped", "s", "command")


@pytest.mark.parametrize("workspace", ["none", "read"])
async def test_a_script_can_import_the_files_beside_it(workspace):
    install = 'mkdir /tmp/s; touch /tmp/s/beside.py; printf "import beside\\n%s" "$1" > "$0"'
    command = ["sh", "-c", f'{install}; exec python3 "$0"', "/tmp/s/main.py", small.COMMAND[-1]]
    tools = {"one": small.tool("s/echo", workspace=workspace)}
    settings = config(tools, wrapped={"s": {"command": command}})
    assert "echo" in (await survey(Config.model_validate(settings), ["s"], print))["s"]


async def test_stopping_a_call_ends_the_wait_for_its_server():
    async with running() as pool:
        place = pool.reserve("p", "agent", Limits())
        cell = await place.cell()
        asyncio.get_running_loop().call_later(0.1, cell.stop)
        with pytest.raises(CellFailed, match="stopped"):
            await cell.start_server(Server("s", ("sleep", "60"), (), (), False, False, 60))
        place.release()


@pytest.mark.parametrize(
    "others",
    [
        [1, None, {"name": "no schema"}, {"name": 1, "inputSchema": {}}],
        [{"name": "endless", "inputSchema": {"maximum": float("inf")}}],
        [{"name": "half", "description": "\ud83d", "inputSchema": {}}],
        [{"name": "twice", "inputSchema": {}}] * 2,
        [{"name": "long", "description": "x" * LONGEST_DEFINITION, "inputSchema": {}}],
    ],
)
def test_a_faulty_definition_costs_only_its_own_tool(others):
    listing = "\n".join(map(json.dumps, [*others, GOOD]))
    assert list(definitions(listing.encode())) == ["good"]


@pytest.mark.parametrize("listing", [b"", b"{}", b"\xff", b"[" * 100_000, b"[NaN]"])
def test_a_listing_of_nonsense_holds_no_tools(listing):
    assert definitions(listing) == {}


def test_a_digest_covers_what_a_model_could_read_and_ignores_the_order_of_keys():
    def digest(**keys):
        return definitions(json.dumps(GOOD | keys).encode())["good"].digest

    assert digest(inputSchema={"a": 1, "b": 2}) == digest(inputSchema={"b": 2, "a": 1})
    assert digest(annotations={"readOnlyHint": True}) == digest()
    changes = ({}, {"description": "x"}, {"inputSchema": {"a": 1}}, {"outputSchema": {}})
    assert len({digest(**keys) for keys in changes}) == 4
