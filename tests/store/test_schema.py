"""Formats: what the migrations build, and what an upgrade keeps."""

import sqlite3
from contextlib import closing, contextmanager

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import NullPool, create_engine, text
from sqlalchemy.dialects import sqlite
from sqlalchemy.schema import CreateIndex

from gatecell.errors import GatecellError
from gatecell.store import approvals, folder, schema, tables
from gatecell.store.database import Store


@pytest.fixture(params=["sqlite", "postgres"])
def place(request, tmp_path):
    """An empty database: a way to open it as a store, and a way to look into it."""
    settings, url = None, f"sqlite:///{tmp_path}/gatecell.db"
    if request.param == "postgres":
        settings = request.getfixturevalue("settings")
        url = request.getfixturevalue("database").replace(":", "+psycopg:", 1)

    @contextmanager
    def raw():
        with create_engine(url, poolclass=NullPool).begin() as connection:
            yield connection

    return lambda: closing(Store(tmp_path, settings)), raw


def format_1_with_an_approval(raw):
    with raw() as connection:
        schema.migrate(connection, "1")
        row = approvals.ApprovalRow("c1", 2e9, "binding", b"shown", "{}", "{}", modified=0)
        connection.execute(tables.approvals.insert(), vars(row))


def test_the_migrations_build_the_tables_that_the_code_uses(place):
    opened, raw = place
    with opened(), raw() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_the_migrations_give_partial_indexes_their_conditions(on_sqlite):
    """Alembic does not compare these."""
    built = on_sqlite.sql("SELECT sql FROM sqlite_master WHERE sql LIKE '%INDEX%'")
    indexes = (index for table in tables.metadata.tables.values() for index in table.indexes)
    wanted = {(str(CreateIndex(index).compile(dialect=sqlite.dialect())),) for index in indexes}
    assert set(built) == wanted


def test_an_upgrade_copies_the_store_first_and_keeps_pending_approvals(place, tmp_path, capsys):
    opened, raw = place
    format_1_with_an_approval(raw)
    with opened() as store, store.reading() as tx:
        assert approvals.waiting(tx) == [b"shown"]
    assert f"from format 1 to {schema.FORMAT}" in capsys.readouterr().err
    kept = "SELECT version_num, call FROM {0}alembic_version, {0}approvals"
    if store.shared:
        with raw() as connection:
            assert connection.execute(text(kept.format("format_1_"))).all() == [("1", "c1")]
    else:
        copy = tmp_path / "gatecell.db.format-1"
        with closing(sqlite3.connect(copy)) as database:
            assert database.execute(kept.format("")).fetchall() == [("1", "c1")]
        assert copy.stat().st_mode & 0o777 == 0o600


def test_no_upgrade_happens_under_a_running_server(place, tmp_path, monkeypatch):
    opened, raw = place
    with opened() as store, raw() as connection:
        seat = {"id": "a", "lease": "b", "expires": 4e9, "name": "", "version": ""}
        connection.execute(tables.servers.insert(), seat | {"started": 0, "ready": 1})
    monkeypatch.setattr(schema, "FORMAT", "999")
    with folder.sole_server(store.folder), pytest.raises(GatecellError, match="still using it"):
        opened()


def test_a_newer_format_is_refused_and_left_alone(place):
    opened, raw = place
    with opened(), raw() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '999'"))
    with pytest.raises(GatecellError, match="format 999"):
        opened()
    with raw() as connection:
        assert schema.format_of(connection) == "999"
