import asyncio

from gatecell.preflight.stage import staged
from tests.harness import config
from tests.preflight.playing import compiled
from tests.wrapped import small


async def test_a_trial_can_call_a_wrapped_tool(tmp_path):
    settings = config(
        {"echo": small.tool("small/echo")},
        wrapped={"small": small.server()},
        pins=str(tmp_path / "pins.json"),
    )
    await asyncio.to_thread(small.accept, settings)
    async with staged(compiled(settings), "agent", {}, print) as stage:
        assert (await stage.call("echo", '{"n": 1}')).stdout == '{"n": 1}'
