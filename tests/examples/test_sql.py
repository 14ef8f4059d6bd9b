import re
import runpy
import sqlite3
from contextlib import closing

import pytest

from tests.examples.demos import ROOT, output_of

SCOPES = {"read:orders", "read:customers.name"}


@pytest.fixture
def select(tmp_path, monkeypatch):
    """The service's own way to the database, with no gate in front."""
    monkeypatch.chdir(tmp_path)
    with closing(sqlite3.connect("shop.db")) as connection:
        connection.executescript((ROOT / "examples/sql/shop.sql").read_text())
    service = runpy.run_path(str(ROOT / "examples/sql/service.py"))
    return lambda sql: service["select"](tmp_path / "shop.db", sql, SCOPES)["rows"]


def test_only_allowed_queries_with_a_token_are_answered():
    output = output_of("sql")
    outcomes = re.findall(r"^  (\w+):", output, re.MULTILINE)
    assert outcomes == ["ok", "blocked", "blocked", "blocked", "ok", "401"]
    assert '[["North Bakery", 200.0], ["South Books", 45.5]]' in output
    assert '"rows": [[3]]' in output


def test_the_database_answers_what_the_scopes_name(select):
    assert select("SELECT min(name) FROM customers") == [("North Bakery",)]
    assert select("SELECT count(*) FROM customers") == [(2,)]


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM orders",
        "SELECT name FROM customers WHERE email LIKE 'n%'",
        "SELECT count(*) FROM salaries",
        "SELECT sql FROM sqlite_master",
        "ATTACH 'other.db' AS other",
        "PRAGMA table_info(salaries)",
    ],
)
def test_the_database_itself_refuses_the_rest(select, sql):
    with pytest.raises(sqlite3.DatabaseError, match=r"not authorized|prohibited"):
        select(sql)
