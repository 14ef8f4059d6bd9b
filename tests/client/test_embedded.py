"""`gatecell.local`: a client with a server of its own."""

import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import gatecell
from gatecell.errors import Unauthenticated
from tests.harness import ASK, approve, config, eventually

FORKING_PARENT = """
import gatecell, os, sys
client = gatecell.local()
if not (worker := os.fork()):
    sys.stdin.read()
    os._exit(0)
client.close()
print("closed", flush=True)
"""
IDLE_PARENT = """
import gatecell, sys
client = gatecell.local()
print(client.server_pid, client.execute("run_python", {"code": "print(1 + 1)"}).stdout, flush=True)
sys.stdin.read()
"""


def parent(code):
    return subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_with_a_state_folder_a_question_outlasts_the_server_and_its_keys_do_not(tmp_path):
    settings = config({"ask": ASK})
    with gatecell.local(settings, state=tmp_path) as first:
        call = first.execute("ask", {"n": 1}).call_id
    first.close()
    assert not psutil.pid_exists(first.server_pid)
    assert not Path(first.address.removeprefix("unix:")).parent.exists()

    with gatecell.local(settings, state=tmp_path) as second:
        approve(second.admin, call)
        assert second.wait(call, timeout=60).stdout == '{"n":1}'
        stale = gatecell.Client(second.address, api_key=first.api_key)
        with stale, pytest.raises(Unauthenticated):
            stale.list_tools()


def test_the_default_config_runs_code_and_the_server_ends_with_its_parent():
    with parent(IDLE_PARENT) as process:
        pid, printed = process.stdout.readline().split()
        server = psutil.Process(int(pid))
        process.kill()
    assert printed == "2"
    eventually(lambda: has_ended(server), 60)


def test_closing_does_not_wait_for_a_forked_worker():
    with parent(FORKING_PARENT) as process:
        eventually(lambda: process.poll() is not None, 120)
        assert process.stdout.readline() == "closed\n"


def test_a_config_mistake_is_raised_with_its_line(tmp_path):
    file = tmp_path / "gatecell.yaml"
    file.write_text("profiles:\n  python:\n    image: gatecell/python\n    wram: 1\n")
    with pytest.raises(gatecell.GatecellError, match=r"gatecell\.yaml:4: .*'warm'"):
        gatecell.local(file)
