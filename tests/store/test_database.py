import asyncio
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import text

from gatecell.errors import GatecellError
from gatecell.store import runs, sqlite
from gatecell.store.database import Store, StoreError


def put(name, state="{}", then=None):
    def work(tx):
        runs.put_caller(tx, name, state)
        if then:
            raise then
        return tx

    return work


def names(log):
    return [name for (name,) in log.sql("SELECT name FROM callers ORDER BY name")]


async def test_work_that_arrives_together_shares_a_commit(log):
    transactions = await asyncio.gather(*(log.store.write(put(name)) for name in "abc"))
    assert transactions[0] is transactions[1] is transactions[2]
    assert names(log) == ["a", "b", "c"]


@pytest.mark.parametrize("failing", [put("b", then=KeyError()), lambda tx: {}["b"]])
async def test_failing_work_leaves_nothing_and_spares_its_neighbours(log, failing):
    writes = map(log.store.write, (put("a"), failing, put("c")))
    answers = await asyncio.gather(*writes, return_exceptions=True)
    assert [isinstance(answer, KeyError) for answer in answers] == [False, True, False]
    assert names(log) == ["a", "c"]


async def test_an_unforeseen_failure_leaves_no_write_unanswered(log):
    broken = log.store.write(lambda tx: tx.after_commit.append(lambda: {}["b"]))
    with pytest.raises(KeyError):
        await asyncio.wait_for(broken, 10)
    await log.store.write(put("a"))


async def test_a_locked_store_is_waited_for_then_reported_and_stays_readable(
    on_sqlite, monkeypatch
):
    log = on_sqlite
    monkeypatch.setattr(sqlite, "_LOCK_PATIENCE", 0.3)
    with closing(sqlite3.connect(log.state / "gatecell.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreError, match="locked"):
            await log.store.write(put("a"))
        assert log.records() == []
        waiting = log.store.write(put("b"))
        await asyncio.sleep(0.02)
        other.rollback()
        await waiting
    assert names(log) == ["b"]


async def test_a_full_store_refuses_writes_until_there_is_room(on_sqlite):
    log = on_sqlite
    await log.store.write(lambda tx: tx.one(text("PRAGMA max_page_count = 1")))
    with pytest.raises(StoreError, match="full"):
        await log.store.write(put("a", "x" * 1_000_000))
    await log.store.write(lambda tx: tx.one(text("PRAGMA max_page_count = 100000")))
    await log.store.write(put("b", "x" * 1_000_000))
    assert names(log) == ["b"]


def test_a_folder_without_a_store_is_not_given_one_by_a_reader(tmp_path):
    with pytest.raises(GatecellError, match="holds no gatecell store"):
        Store(tmp_path, create=False)
    assert not list(tmp_path.iterdir())


async def test_only_the_owner_can_read_the_state(on_sqlite):
    log = on_sqlite
    await log.checkpoint()
    modes = {file.name: file.stat().st_mode & 0o777 for file in log.state.iterdir()}
    assert {"gatecell.db", "gatecell.db-wal", "audit.key"} <= modes.keys()
    assert set(modes.values()) == {0o600}
    assert log.state.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("text", ["a\0b", "\uffff0", "\uffff\0\uffff", "'; -- %s %(name)s \\"])
async def test_any_text_comes_back_as_it_went_in(log, text):
    await log.add(run=text, note=text)
    await log.store.write(put(text, text))
    assert await log.store.read(lambda tx: runs.get_caller(tx, text)) == text
    assert [record["run"] for record in log.records(run=text)] == [text]
    assert not log.verify().faults
