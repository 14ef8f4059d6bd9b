"""Collection beside writers, bounds on the disk, and snapshots that were rolled back."""

import os
from contextlib import closing

import pytest

from gatecell.config.workspaces import Workspaces
from gatecell.errors import Unavailable
from gatecell.store import runs, snapshots
from gatecell.store.database import Store
from gatecell.units import MIB
from gatecell.v1.workspaces_pb2 import Snapshot
from gatecell.workspace.keeper import Keeper
from gatecell.workspace.quotas import OverQuota, Quota
from gatecell.workspace.tree import FILE, Entry

QUOTA = Quota(Workspaces(total="5MiB"))


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path)) as store:
        yield store


async def drafted(keeper, turn, content, caller="agent", run="r"):
    base = await keeper.history.load(caller, run)
    async with keeper.intake(turn, base, QUOTA) as intake:
        intake.add(b"a", Entry(FILE, size=len(content)))
        intake.write(content)
        return intake.draft(intake.received)


def commit(keeper, draft, tx):
    runs.put_run(tx, "agent", "r", None, "{}")
    keeper.history.commit(tx, draft, Snapshot())


async def content_of(keeper):
    return b"".join(keeper.packs.read((await keeper.history.load("agent", "r")).tree.entries[b"a"]))


async def test_collection_spares_a_run_whose_turn_is_held(store):
    keeper = Keeper(store)
    async with keeper.turns.join("agent", "r") as turn:
        draft = await drafted(keeper, turn, b"1")
        await keeper.collect(idle=0)
        await store.write(lambda tx: commit(keeper, draft, tx))
        await keeper.collect(idle=0)
    await keeper.collect(idle=60)
    assert await content_of(keeper) == b"1"
    await keeper.collect(idle=0)
    assert keeper.packs.present() == set()


async def test_content_that_was_never_committed_is_collected(store):
    keeper = Keeper(store)
    async with keeper.turns.join("agent", "r") as turn:
        await drafted(keeper, turn, b"1")
    assert keeper.packs.present()
    await keeper.collect(idle=60)
    assert keeper.packs.present() == set()


async def test_a_snapshot_that_was_rolled_back_is_not_remembered(store):
    keeper = Keeper(store)

    def fail(tx):
        commit(keeper, second, tx)
        raise ValueError("a later step failed")

    async with keeper.turns.join("agent", "r") as turn:
        first = await drafted(keeper, turn, b"1")
        await store.write(lambda tx: commit(keeper, first, tx))
        second = await drafted(keeper, turn, b"2")
        with pytest.raises(ValueError, match="later step"):
            await store.write(fail)
    assert await content_of(keeper) == b"1"
    await store.write(lambda tx: snapshots.forget(tx, "agent", "r"))
    assert (await keeper.history.load("agent", "r")).tree.entries == {}


async def test_a_callers_runs_share_one_bound_until_they_expire(store):
    async def other_run(keeper, caller="agent"):
        async with keeper.turns.join(caller, "s") as turn:
            await drafted(keeper, turn, bytes(3 * MIB), caller, "s")

    keeper = Keeper(store)
    async with keeper.turns.join("agent", "r") as turn:
        async with keeper.intake(turn, await keeper.history.load("agent", "r"), QUOTA) as intake:
            intake.add(b"a", Entry(FILE, size=4 * MIB))
            intake.write(bytes(3 * MIB))
            with pytest.raises(OverQuota, match=r"workspaces\.total"):
                await other_run(keeper)
        draft = await drafted(keeper, turn, bytes(3 * MIB))
        await store.write(lambda tx: commit(keeper, draft, tx))
    for each in (keeper, Keeper(store)):
        with pytest.raises(OverQuota):
            await other_run(each)
    await other_run(keeper, "another")
    await keeper.collect(idle=0)
    await other_run(keeper)


async def test_files_leave_the_last_of_the_disk_to_the_database(store, monkeypatch):
    keeper, blocks = Keeper(store), (MIB, MIB, 1000, 257, 257)
    monkeypatch.setattr(os, "fstatvfs", lambda _: os.statvfs_result((*blocks, 0, 0, 0, 0, 255)))
    async with keeper.turns.join("agent", "r") as turn:
        await drafted(keeper, turn, bytes(MIB))
        with pytest.raises(Unavailable, match="nearly full"):
            await drafted(keeper, turn, bytes(MIB + 1))
