"""No tool runs in a pod that has a way out."""

import asyncio

import pytest

from gatecell.cells import CellFailed, Shell
from gatecell.cells.kubernetes.backend import Cluster
from gatecell.config.profiles import Profile
from gatecell.errors import Unavailable
from tests.cells.harness import PYTHON, call, eventually, printed, quiet, running, warmed


async def test_a_policy_that_is_accepted_but_not_enforced_stops_the_server(namespace):
    namespace.enforce(False)
    assert "does not enforce it" in await namespace.refusal()


async def test_a_listener_that_nobody_can_reach_proves_nothing(namespace):
    namespace.kubectl("delete", "networkpolicy", "control")
    assert "the control pod does not reach this server" in await namespace.refusal()


async def test_an_opening_that_the_listener_would_miss_stops_the_server(namespace):
    namespace.policy("dns", egress=[{"ports": [{"port": 53, "protocol": "UDP"}]}])
    assert "the NetworkPolicy dns allows cells some egress" in await namespace.refusal()


async def test_when_enforcement_lapses_calls_end_and_none_is_taken_until_it_is_back(namespace):
    async with running(Profile(image=PYTHON.image, warm=1), cluster=namespace.settings) as pool:
        sleeping = asyncio.create_task(call(pool, Shell("sleep 100"), {"timeout": 100}))
        await eventually(lambda: pool.status().profiles["p"].busy)
        await warmed(pool, 1)  # A pod that is still starting would wait out the lapse, and stay.
        exposed = set(namespace.cells())
        await asyncio.to_thread(namespace.enforce, False)
        assert (await asyncio.wait_for(sleeping, 20)).fault
        await eventually(lambda: not pool.status().engine_up)
        with pytest.raises(Unavailable):
            await call(pool, Shell("true"))
        await asyncio.to_thread(namespace.enforce, True)
        await eventually(lambda: pool.status().engine_up)
        assert await printed(pool, Shell("echo back")) == "back\n"
        await eventually(lambda: not exposed & set(namespace.cells()))


async def test_a_new_pod_is_held_until_its_policy_arrives_and_refused_if_none_does(namespace):
    backend = Cluster(namespace.settings, "test")
    try:
        await backend.connect()
        spec = await backend.prepare(PYTHON, quiet)
        await asyncio.to_thread(namespace.enforce, False)
        with pytest.raises(CellFailed, match="on the node node, it has a way out"):
            await backend.start(spec)
        await eventually(lambda: not namespace.cells())
        starting = asyncio.create_task(backend.start(spec))
        await eventually(lambda: namespace.cells("--field-selector=status.phase=Running"))
        await asyncio.sleep(2)
        assert not starting.done()
        await asyncio.to_thread(namespace.enforce, True)
        assert namespace.has((await starting).id)
    finally:
        await backend.close()


async def test_lookouts_that_are_deleted_are_replaced_with_no_outage(namespace):
    async with running(Profile(image=PYTHON.image, warm=0), cluster=namespace.settings) as pool:
        await eventually(lambda: len(namespace.pods()) == 2)
        first = set(namespace.pods())
        await asyncio.to_thread(namespace.kubectl, "delete", "pods", *first, "--wait=false")

        def replaced():
            assert pool.status().engine_up
            return len(set(namespace.pods("--field-selector=status.phase=Running")) - first) == 2

        await eventually(replaced)
