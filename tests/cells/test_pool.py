"""Admission, fairness, reloading and clean-up."""

import asyncio
import os
from contextlib import suppress

import psutil
import pytest

from gatecell.cells import Job, ProfileStatus, Script, Shell, engine
from gatecell.cells.backend import Machine
from gatecell.cells.room import default_cells
from gatecell.config.base import Mistake
from gatecell.config.profiles import Capacity, Limits, Profile
from gatecell.errors import Overloaded, Unavailable
from gatecell.units import GIB
from tests.cells.harness import (
    PYTHON,
    call,
    eventually,
    new_owner,
    owned_by,
    printed,
    quiet,
    running,
    warmed,
)

COLD = Profile(image=PYTHON.image, warm=0)
ONE_WARM = Profile(image=PYTHON.image, warm=1)


async def test_a_hundred_calls_get_a_hundred_cells_and_leave_nothing():
    owner = new_owner()
    async with running(COLD, owner, cells=10) as pool:
        await eventually(lambda: not owned_by(owner))
        before = psutil.Process().num_fds()

        async def ten_calls():
            return [await printed(pool, Shell("ls; touch mark; echo $HOSTNAME")) for _ in range(10)]

        batches = await asyncio.gather(*(ten_calls() for _ in range(10)))
        assert len({name for batch in batches for name in batch if "mark" not in name}) == 100
        await eventually(lambda: not owned_by(owner))
        # Connections to the engine are kept for reuse: at most one for each cell of the capacity.
        assert psutil.Process().num_fds() <= before + 10


async def test_lower_time_and_output_use_a_warm_cell_and_lower_memory_does_not():
    async with running(ONE_WARM, cells=1) as pool:
        smaller = pool.reserve("p", "agent", Limits(memory="64MiB"))
        assert smaller.cell_now() is None
        with engine.connect() as api:
            seen = api.inspect_container((await smaller.cell()).id)
        assert seen["HostConfig"]["Memory"] == 64 << 20
        assert pool.status().profiles["p"] == ProfileStatus(warm=0, busy=1, queued=0)
        smaller.release()
        await warmed(pool, 1)
        assert pool.reserve("p", "agent", Limits(timeout=1, output=10)).cell_now()


async def test_a_reservation_takes_no_cell_and_the_queue_is_bounded():
    async with running(ONE_WARM, cells=1, queue=4) as pool:
        places = [pool.reserve("p", "greedy", Limits()) for _ in range(5)]
        assert pool.status().profiles["p"] == ProfileStatus(warm=1, busy=0, queued=5)
        with pytest.raises(Overloaded) as caught:
            pool.reserve("p", "greedy", Limits())
        assert caught.value.retry_after > 0

        places += [pool.reserve("p", "modest", Limits()) for _ in range(2)]
        with pytest.raises(Overloaded):
            pool.reserve("p", "modest", Limits())
        for place in places * 2:
            place.release()
        assert pool.status().profiles["p"] == ProfileStatus(warm=1, busy=0, queued=0)


async def test_callers_take_turns():
    order = []
    async with running(COLD, cells=1) as pool:

        async def wait(caller):
            place = pool.reserve("p", caller, Limits())
            await place.cell()
            order.append(caller)
            place.release()

        await asyncio.gather(*map(wait, "aaaabb"))
    assert "".join(order) == "ababaa"


async def test_a_machine_that_is_short_of_disk_takes_no_call(monkeypatch):
    full = psutil.disk_usage(os.curdir)._replace(free=0)
    monkeypatch.setattr(psutil, "disk_usage", lambda _: full)
    async with running(COLD) as pool:
        with pytest.raises(Overloaded, match="disk"):
            pool.reserve("p", "agent", Limits())


def test_the_default_capacity_follows_the_engines_memory_and_cpus():
    assert default_cells({"p": PYTHON}, Machine(cpus=64, memory=2 * GIB)) == 3
    assert default_cells({"p": PYTHON}, Machine(cpus=2, memory=64 * GIB)) == 16


async def test_cancelling_at_any_moment_leaks_nothing():
    owner = new_owner()
    async with running(COLD, owner, cells=2) as pool:
        for delay in (0, 0.002, 0.01, 0.03, 0.06, 0.1, 0.15, 0.25, 0.5):
            with suppress(TimeoutError):
                await asyncio.wait_for(call(pool, Shell("sleep 300"), stdin=bytes(10**6)), delay)
        assert await printed(pool, Shell("echo ok")) == "ok\n"
        await eventually(lambda: not owned_by(owner))
        assert pool.status().profiles["p"] == ProfileStatus(0, 0, 0)


@pytest.mark.parametrize("delay", [0, 0.02, 0.1])
async def test_closing_ends_running_and_waiting_calls_and_removes_every_container(delay):
    owner = new_owner()
    async with running(ONE_WARM, owner, cells=3) as pool:
        calls = [asyncio.create_task(call(pool, Shell("sleep 300"))) for _ in range(4)]
        await asyncio.sleep(delay)
    assert owned_by(owner) == set()
    first, *_, last = await asyncio.gather(*calls, return_exceptions=True)
    assert first.fault
    assert isinstance(last, Unavailable)


async def test_a_warm_cell_that_dies_is_replaced():
    owner = new_owner()
    async with running(ONE_WARM, owner) as pool:
        (dead,) = owned_by(owner)
        with engine.connect() as api:
            api.kill(dead)
        await warmed(pool, 0)
        await warmed(pool, 1)
        assert await printed(pool, Shell("echo $HOSTNAME")) != f"{dead[:12]}\n"


async def test_a_reload_is_whole_or_nothing_and_spares_running_calls():
    loaded = Script("import sys; print('csv' in sys.modules)")
    with_csv = Profile(image=PYTHON.image, warm=1, preload=("csv",))
    async with running(ONE_WARM) as pool:
        place = pool.reserve("p", "agent", Limits())
        held = await place.cell()
        bad = Profile(image=PYTHON.image, preload=("nowhere",))
        with pytest.raises(Mistake):
            await pool.reconfigure({"p": with_csv, "q": bad}, Capacity(cells=7), quiet)
        assert await printed(pool, loaded) == "False\n"

        await pool.reconfigure({"p": with_csv}, Capacity(cells=5), quiet)
        assert await printed(pool, loaded) == "True\n"
        assert pool.status().capacity == 5
        assert (await held.run(Job(loaded, Limits()))).stdout == b"False\n"
