"""One deployment's life: backed up while it serves, restored, and moved to several servers."""

import json
import os
import shutil

import pytest

from gatecell import Client
from tests.harness import ASK, Server, approve, config, gatecell
from tests.services.postgres import store_section
from tests.workspace.rig import Run

SETTINGS = config({"ask": ASK})
FILES = {"large": os.urandom(3_000_000), "note": b"one\n"}


def store(*words):
    done = gatecell("store", *words)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """A stopped server. Its backup has two calls waiting, one of which ran afterwards."""
    with Server(SETTINGS) as server:
        run = Run(server.agent, "r")
        run.upload(FILES)
        run.fork(to="fork").printed("echo two >> note")
        server.ran, server.waits = (
            server.agent.execute("ask", {"n": n}, idempotency_key=f"k{n}").call_id for n in (1, 2)
        )
        server.backup = tmp_path_factory.mktemp("backup")
        assert "approvals 2" in store("backup", server.backup, "--state", server.state)
        approve(server.admin, server.ran)
        assert server.agent.wait(server.ran).outcome == "ok"
        server.stop()
        yield server


@pytest.fixture
def shared(tmp_path, database, bucket):
    return SETTINGS | {"store": store_section(tmp_path, database, bucket)}


def assert_files_and_log_are_whole(server, agent):
    assert Run(agent, "r").download() == FILES
    assert Run(agent, "fork").printed("echo three >> note; cat note") == "one\ntwo\nthree\n"
    checked = gatecell("audit", "verify", "--state", server.state, "--config", server.config)
    assert checked.returncode == 0, checked.stdout + checked.stderr


@pytest.mark.parametrize("to_postgres", [False, True])
def test_after_a_restore_no_call_runs_twice(old, to_postgres, request):
    server = Server(request.getfixturevalue("shared") if to_postgres else SETTINGS)
    said = store("restore", old.backup, "--state", server.state, "--config", server.config)
    assert all(words in said for words in (old.ran, old.waits, "gatecell callers resume agent"))
    with server, Client(server.address, api_key=old.agent.api_key) as agent:
        assert agent.wait(old.ran, timeout=30).outcome == "interrupted"
        assert not server.admin.list_approvals()
        assert "restored from a backup" in agent.execute("ask", {"n": 3}).message
        server.admin.resume("agent")
        assert agent.execute("ask", {"n": 1}, idempotency_key="k1").outcome == "interrupted"
        assert_files_and_log_are_whole(server, agent)


def test_a_migration_keeps_keys_results_and_pending_approvals(old, shared, tmp_path):
    server, state = Server(shared), shutil.copytree(old.state, tmp_path / "state")
    assert "approvals 1" in store("migrate", "--state", state, "--config", server.config)
    with server, Client(server.address, api_key=old.agent.api_key) as agent:
        assert agent.execute("ask", {"n": 1}, idempotency_key="k1").call_id == old.ran
        approve(server.admin, old.waits)
        assert json.loads(agent.wait(old.waits, timeout=30).stdout) == {"n": 2}
        assert_files_and_log_are_whole(server, agent)


def test_a_damaged_store_is_backed_up_and_moved_and_both_say_so(old, shared, tmp_path):
    state = shutil.copytree(old.state, tmp_path / "state")
    shutil.rmtree(state / "workspaces")
    done = gatecell("store", "backup", tmp_path / "backup", "--state", state)
    assert done.returncode == 1
    assert "the run 'fork' of 'agent' are missing" in done.stderr
    assert (tmp_path / "backup/backup.json").exists()
    (settings := tmp_path / "gatecell.yaml").write_text(json.dumps({"store": shared["store"]}))
    done = gatecell("store", "migrate", "--state", state, "--config", settings)
    assert (done.returncode, "approvals 1" in done.stdout) == (1, True)
    assert "missing or damaged: 'large', 'note'" in done.stderr
