import asyncio
import time

import pytest

from gatecell.calls.upkeep import Upkeep
from gatecell.config.oversight import Audit
from gatecell.credentials import checkpoints
from gatecell.errors import GatecellError
from gatecell.store.audit import seals
from gatecell.store.audit.erasure import erase


async def sweep(log, **settings):
    await Upkeep(log.store, lambda: Audit(**settings)).sweep()


async def test_old_records_go_and_the_chain_stays_checkable(log):
    await log.add(1200, at=100, subject="ann")
    await log.add(2, subject="ann")
    kept = await log.checkpoint()
    await erase(log.store, checkpoints.signer, "ann")
    await sweep(log)
    assert log.records()[0]["seq"] == 1

    await sweep(log, retain="1d")

    report = log.verify(kept)
    assert (report.faults, report.removed, report.erased, report.matched) == ([], 1200, 2, 1)


async def test_retention_does_not_cover_the_next_record(log):
    await log.add(3, at=100)
    await log.add(3)
    await sweep(log, retain="1d")
    log.sql("UPDATE audit SET tool = 'x' WHERE seq = 4")
    assert log.verify().faults[0].seq == 4
    log.sql("DELETE FROM audit WHERE seq = 4")
    assert "not by retention" in log.verify().faults[0].problem


async def test_a_chain_goes_on_after_all_of_it_has_expired(log):
    await log.add(3, at=100)
    await sweep(log, retain="1d")
    await log.add()
    assert [record["seq"] for record in log.records()] == [4, 5]
    assert not log.verify().faults


async def test_only_calls_that_ended_long_ago_go(log):
    await log.add_call("a-open", ended=None)
    await log.add_call("b-recent", ended=time.time())
    for number in range(4):
        await log.add_call(f"c-old-{number}", result=bytes(600_000))
    await sweep(log)
    assert log.sql("SELECT id FROM calls ORDER BY id") == [("a-open",), ("b-recent",)]


async def test_checkpoints_are_filed_when_something_is_new_and_at_the_end(log, tmp_path):
    file = tmp_path / "kept"
    settings = Audit(checkpoint_every="10ms", checkpoint_file=file)
    await log.add(2)
    async with Upkeep(log.store, lambda: settings).running():
        while not (file.exists() and file.read_text()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.1)
        await log.add()
    assert [seal.seq for seal in seals.read(file)] == [2, 4]


async def test_a_checkpoint_file_that_cannot_be_written_stops_the_start(log, tmp_path):
    settings = Audit(checkpoint_file=tmp_path / "unmounted" / "kept")
    with pytest.raises(GatecellError, match=r"audit\.checkpoint_file"):
        await Upkeep(log.store, lambda: settings).running().__aenter__()
