"""Cells that are set aside serve their own run only, are capped, and give way."""

import asyncio

from gatecell.config.profiles import Limits, Profile
from tests.cells.harness import eventually, new_owner, owned_by, running

COLD = Profile(image="gatecell/python", warm=0)


async def set_aside(pool, run, most=8):
    arrival = asyncio.get_running_loop().create_future()
    pool.set_aside("p", run, arrival.set_result, most)
    return await asyncio.wait_for(arrival, 60)


def place(pool):
    return pool.reserve("p", "agent", Limits())


async def test_a_cell_serves_only_its_run_and_the_oldest_goes_at_the_cap():
    owner = new_owner()
    async with running(COLD, owner) as pool:
        await set_aside(pool, "old", most=1)
        cell = await set_aside(pool, "new", most=1)
        await eventually(lambda: owned_by(owner) == {cell.id})
        assert [place(pool).cell_now(run) for run in (None, "old", "new")] == [None, None, cell]


async def test_a_cell_that_is_set_aside_gives_way_to_a_queued_call():
    async with running(COLD, cells=2) as pool:
        aside = await set_aside(pool, "run")
        cells = await asyncio.wait_for(asyncio.gather(place(pool).cell(), place(pool).cell()), 60)
        assert aside not in cells
        assert place(pool).cell_now("run") is None
