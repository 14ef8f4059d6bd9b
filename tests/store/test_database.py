import asyncio
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import NullPool, create_engine, text
from sqlalchemy.dialects import sqlite
from sqlalchemy.schema import CreateIndex

from gatecell.errors import GatecellError
from gatecell.store import database, runs, tables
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


async def test_a_locked_store_is_waited_for_then_reported_and_stays_readable(log, monkeypatch):
    monkeypatch.setattr(database, "_LOCK_PATIENCE", 0.3)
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


async def test_a_full_store_refuses_writes_until_there_is_room(log):
    await log.store.write(lambda tx: tx.one(text("PRAGMA max_page_count = 1")))
    with pytest.raises(StoreError, match="full"):
        await log.store.write(put("a", "x" * 1_000_000))
    await log.store.write(lambda tx: tx.one(text("PRAGMA max_page_count = 100000")))
    await log.store.write(put("b", "x" * 1_000_000))
    assert names(log) == ["b"]


def test_the_migrations_build_the_tables_that_the_code_uses(log):
    engine = create_engine(f"sqlite:///{log.state}/gatecell.db", poolclass=NullPool)
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
    # Alembic does not compare the conditions of partial indexes.
    built = {sql for (sql,) in log.sql("SELECT sql FROM sqlite_master WHERE sql LIKE '%INDEX%'")}
    indexes = (index for table in tables.metadata.tables.values() for index in table.indexes)
    assert built == {str(CreateIndex(i).compile(dialect=sqlite.dialect())) for i in indexes}


def test_a_newer_format_is_refused_and_left_alone(log):
    log.sql("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(GatecellError, match="format 999"):
        Store(log.state)
    assert log.sql("SELECT * FROM alembic_version") == [("999",)]


def test_a_folder_without_a_store_is_not_given_one_by_a_reader(tmp_path):
    with pytest.raises(GatecellError, match="holds no gatecell store"):
        Store(tmp_path, create=False)
    assert not list(tmp_path.iterdir())


async def test_only_the_owner_can_read_the_state(log):
    await log.checkpoint()
    modes = {file.name: file.stat().st_mode & 0o777 for file in log.state.iterdir()}
    assert {"gatecell.db", "gatecell.db-wal", "audit.key"} <= modes.keys()
    assert set(modes.values()) == {0o600}
    assert log.state.stat().st_mode & 0o777 == 0o700
