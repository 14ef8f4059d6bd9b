"""Collection beside writers, bounds on the disk, and snapshots that were rolled back."""

import os
import random

import pytest

from gatecell.errors import Unavailable
from gatecell.store import snapshots
from gatecell.units import MIB
from gatecell.workspace import history
from gatecell.workspace.quotas import OverQuota
from gatecell.workspace.threads import blocking
from gatecell.workspace.tree import FILE, Entry
from tests.workspace.places import QUOTA, ROOMY, only

pytestmark = pytest.mark.usefixtures("no_grace")


async def test_files_of_any_size_read_back_after_a_restart(place):
    chance, site, expected = random.Random(1), place.open(), {}
    large = chance.randbytes(9 * MIB + 1)
    for change in range(4):
        sizes = [0, 1, 700, MIB // 2, MIB // 2 + 1][: change + 2]
        files = {b"%d" % chance.randrange(9): chance.randbytes(size) for size in sizes}
        files |= {b"large%d" % change: large, b"last": chance.randbytes(9)} if change % 2 else {}
        await site.put(files, quota=ROOMY)
        expected |= files
    assert await site.files() == await place.open().files() == expected
    assert (await site.history.load("agent", "r")).row.stored < len(large) + 2 * MIB


async def test_only_the_latest_runs_stay_in_memory(place, monkeypatch):
    monkeypatch.setattr(history, "_MOST_RUNS", 2)
    site = place.open()
    for run in "abc":
        await site.put({b"name": run.encode()}, run=run)
    assert [run for run in "abc" if site.history.cached("agent", run)] == ["b", "c"]
    assert await site.files("a") == {b"name": b"a"}


async def test_collection_spares_a_run_whose_turn_is_held(place):
    site = place.open()
    collector = place.open() if site.store.shared else site
    async with site.turns.take("agent", "r") as turn:
        draft = await site.draft(turn, {b"a": b"1"})
        await collector.collect(idle=0)
        await site.save(draft)
        await collector.collect(idle=0)
    await site.store.flush()
    await collector.collect(idle=60)
    assert await place.open().files() == {b"a": b"1"}
    await collector.collect(idle=0)
    assert place.packs() == set()


async def test_content_that_was_never_committed_is_collected(place):
    site = place.open()
    async with site.turns.take("agent", "r") as turn:
        await site.draft(turn, {b"a": b"1"})
    await site.store.flush()
    assert place.packs()
    await site.collect(idle=60)
    assert place.packs() == set()


async def test_a_snapshot_that_was_rolled_back_is_not_remembered(place):
    site = place.open()

    def fail(tx):
        site.record(second, tx)
        raise ValueError("a later step failed")

    await site.put({b"a": b"1"})
    async with site.turns.take("agent", "r") as turn:
        second = await site.draft(turn, {b"a": b"2"})
        with pytest.raises(ValueError, match="later step"):
            await site.store.write(fail)
    assert await site.files() == {b"a": b"1"}
    await site.store.write(lambda tx: snapshots.forget(tx, "agent", "r"))
    assert await site.files() == {}


async def test_a_callers_runs_share_one_bound_until_they_expire(place):
    site, three = place.open(), {b"a": bytes(3 * MIB)}
    other = place.open() if site.store.shared else site
    async with site.turns.take("agent", "r") as turn:
        async with site.intake(turn, await site.history.load("agent", "r"), QUOTA) as intake:
            intake.add(b"a", Entry(FILE, size=4 * MIB))
            await blocking(intake.write, bytes(3 * MIB))
            with pytest.raises(OverQuota, match=r"workspaces\.total"):
                await other.put(three, run="s")
        await site.save(await site.draft(turn, three))
    for each in (other, place.open()):
        with pytest.raises(OverQuota):
            await each.put(three, run="s")
    await other.put(three, "another")
    await site.collect(idle=0)
    await other.put(three, run="s")


@only("folder", "bucket")
async def test_files_leave_the_last_of_the_disk_to_the_database(place, monkeypatch):
    site, blocks = place.open(), (MIB, MIB, 1000, 257, 257)
    monkeypatch.setattr(os, "fstatvfs", lambda _: os.statvfs_result((*blocks, 0, 0, 0, 0, 255)))
    async with site.turns.take("agent", "r") as turn:
        await site.draft(turn, {b"a": bytes(MIB)})
        with pytest.raises(Unavailable, match="nearly full"):
            await site.draft(turn, {b"a": bytes(MIB + 1)})
