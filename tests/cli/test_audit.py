import json
import subprocess
import sys
from contextlib import closing

import pytest

from tests.harness import Server, config, gatecell
from tests.store.log import Log

ANN = "ann@example.com"


@pytest.fixture(scope="module")
def server():
    with Server(config(audit={"checkpoint_file": "kept"})) as server:
        server.agent.execute("run_python", {"code": "print('her-' + 'output')"}, run_id="r1")
        server.agent.open_run("r1", subject=ANN)
        server.agent.execute("wipe\x1b[2J", {"note": "\u202e"}, run_id="r2")
        yield server


def audit(server, *words, code=0):
    done = gatecell("audit", *words, "--state", server.state)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout


def test_tail_follows_and_shows_a_models_text_escaped(server):
    words = ["audit", "tail", "-f", "--outcome", "blocked", "--since", "1h"]
    words += ["--kind", "decision", "--state"]
    command = [sys.executable, "-m", "gatecell", *words, server.state]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as tail:
        try:
            first = tail.stdout.readline()
            server.agent.execute("later")
            assert "tool=later" in tail.stdout.readline()
        finally:
            tail.terminate()
    assert r"tool=wipe\u001b[2J" in first
    assert "guardrail=allowlist" in first
    assert first.strip().isprintable()


def test_a_misspelt_kind_is_not_taken_for_an_empty_log(server):
    audit(server, "export", "--kind", "decisions", code=2)


def test_refusals_are_summed_by_run(server):
    assert "agent, run r2: 1 refused" in audit(server, "refusals")


def test_an_export_is_readable_verifiable_and_replayable(server, tmp_path):
    kept, file = tmp_path / "kept", tmp_path / "export"
    kept.write_text(audit(server, "checkpoint"))
    key, text = audit(server, "key", "--rotate").strip(), audit(server, "export")
    file.write_text(text)
    [refused] = [r for r in map(json.loads, text.splitlines()) if r["run"] == "r2"]
    assert (refused["arguments"], refused["guardrail"]) == ({"note": "\u202e"}, "allowlist")
    assert "intact" in audit(server, "verify", file, "--checkpoint", kept, "--public-key", key)
    assert "not trusted" in audit(server, "verify", file, "--public-key", "0" * 64, code=1)
    replayed = gatecell("policy", "test", "--replay", file, "--config", server.config)
    assert (replayed.returncode, replayed.stdout[:11]) == (0, "0 different")

    file.write_text(text.replace('"blocked"', '"allowed"'))
    assert audit(server, "verify", file, code=1).startswith(f"Bad record {refused['seq']} ")


def test_a_subject_is_erased_under_a_running_server_whose_checkpoints_still_hold(server):
    assert "runs 1, calls 1, records 3" in audit(server, "erase", "--subject", ANN)
    held = b"".join(file.read_bytes() for file in server.state.glob("gatecell.db*"))
    assert ANN.encode() not in held
    assert b"her-" not in held
    assert server.agent.execute("missing").outcome == "blocked"

    server.stop()
    kept = server.folder / "kept"
    assert "No checkpoint covers" not in audit(server, "verify", "--checkpoint", kept)
    with closing(Log(server.state)) as log:
        log.sql("DELETE FROM audit WHERE id >= (SELECT max(id) - 1 FROM audit)")
    assert "cut off" in audit(server, "verify", "--checkpoint", kept, code=1)
