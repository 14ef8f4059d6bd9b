"""What a server says to its database, and what it does when an answer is lost."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from gatecell.errors import Unavailable
from gatecell.store import schema
from gatecell.store.postgres.opening import ALONE
from tests.fleet import Fleet
from tests.harness import ASK, ECHO, approve, config, eventually
from tests.several.line import Line

ADMISSION = (b"INSERT INTO calls", b"COMMIT")


@pytest.fixture(scope="module")
def line(postgres):
    with Line(postgres.host, postgres.port) as line:
        yield line


@pytest.fixture(scope="module")
def url(postgres):
    return postgres.database()


@pytest.fixture(scope="module")
def server(line, url, postgres, s3):
    settings = config({"echo": ECHO, "ask": ASK}, audit={"checkpoint_every": "1h"})
    through = url.replace(f":{postgres.port}/", f":{line.port}/")
    with Fleet(settings, through, s3.bucket(), size=1, lease="60s") as fleet:
        yield fleet[0]


def test_a_call_whose_admission_went_unanswered_runs(server, line):
    line.break_after = ADMISSION
    result = server.agent.execute("echo", {"n": 1})
    assert not line.break_after
    assert server.history(result.call_id) == ["allowed", "ok"]


def test_a_call_that_waits_for_a_person_is_never_said_to_have_had_no_effect(server, line):
    """Its client would send it again, and the reviewer would approve both."""
    line.break_after = ADMISSION
    with ThreadPoolExecutor(1) as thread:
        asking = thread.submit(server.agent.execute, "ask", {"n": 2}, approval_wait=60)
        (waiting,) = eventually(server.admin.list_approvals)
        line.break_after = (b"FROM calls", waiting.call_id.encode())
        eventually(lambda: asking.done() or not line.break_after)
        approve(server.admin, waiting.call_id)
        assert asking.result().stdout == '{"n":2}'


def test_an_approved_call_whose_start_went_unanswered_runs(server, line):
    call = server.agent.execute("ask", {"n": 4}).call_id
    line.break_after = (b"INSERT INTO callers", b"COMMIT")
    approve(server.admin, call)
    assert server.agent.wait(call, timeout=60).ok
    assert not line.break_after
    assert server.history(call) == ["needs_approval", "approved", "allowed", "ok"]


def test_nothing_that_an_agent_does_holds_up_every_server(server, line):
    line.sent.clear()
    run = {"run_id": "busy"}
    server.agent.open_run("busy", subject="ann")
    assert server.agent.execute("run_shell", {"command": "date > now"}, **run).ok
    server.agent.report_cost("busy", 0.01)
    server.agent.renew_run("busy")
    call = server.agent.execute("ask", **run).call_id
    approve(server.admin, call)
    assert server.agent.wait(call, timeout=60).ok
    server.admin.deny(server.agent.execute("ask", {"n": 3}, **run).call_id)
    assert line.sent
    assert not [message for message in line.sent if ALONE.encode() in message]


def test_a_server_does_not_rejoin_a_store_that_was_upgraded_while_it_was_away(server, url):
    with psycopg.connect(url, autocommit=True) as database:
        database.execute("UPDATE alembic_version SET version_num = 999")
        database.execute("UPDATE servers SET expires = 0")
        eventually(lambda: "format 999" in server.log)
        with pytest.raises(Unavailable):
            server.agent.execute("echo")
        database.execute("UPDATE alembic_version SET version_num = %s", [schema.FORMAT])
    eventually(lambda: server.events("joined the store")[1:])
    assert server.agent.execute("echo").ok
