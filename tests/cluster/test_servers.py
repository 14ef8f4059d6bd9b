"""Pods end with their server, and servers share a namespace."""

import json
import secrets
import signal
import time

from tests.cluster.namespace import FOLDER
from tests.harness import Server, begin, config, eventually, gatecell

RUNNING = "--field-selector=status.phase=Running"
FLOOD = "echo begun; yes"


def test_a_killed_servers_pods_end_and_are_swept_and_a_live_ones_are_not(namespace):
    settings = config(kubernetes=namespace.section)
    settings["profiles"]["python"]["limits"] = {"output": "64MiB", "timeout": 120, "cpus": 0.2}
    with Server(settings) as doomed:
        first = {pod["metadata"]["labels"]["gatecell.boot"] for pod in namespace.pods().values()}
        its = f"--selector=gatecell.boot={first.pop()}"
        before = set(namespace.pods(RUNNING))
        with Server(settings) as survivor:
            assert before <= set(namespace.pods(RUNNING))
            _events, _ = begin(doomed.agent, "run_shell", {"command": FLOOD})
            doomed.process.send_signal(signal.SIGSTOP)
            time.sleep(2)  # The guest fills the stream, and is stuck in a write.
            doomed.stop(signal.SIGKILL)
            eventually(lambda: not namespace.pods(its, RUNNING), 75)
            eventually(lambda: not namespace.pods(its), 90)
            assert survivor.agent.execute("run_shell", {"command": "echo up"}).stdout == "up\n"
            assert not survivor.events("a warm cell died", "the engine is down")
    assert namespace.pods() == {}


def test_nothing_of_a_call_is_in_the_nodes_logs_or_in_its_pod(namespace):
    canary = secrets.token_hex(16)
    with Server(config(kubernetes=namespace.section)) as server:
        command = f"for fd in 1 2; do echo {canary} >&$fd; done; sleep 60"
        _events, _ = begin(server.agent, "run_shell", {"command": command})
        logs = [file for file in (FOLDER / "log").rglob("*.log") if file.is_file()]
        assert any(namespace.name in str(file) for file in logs)
        assert [file for file in logs if canary.encode() in _content(file)] == []
        assert canary not in json.dumps(namespace.pods())
        _events.close()


def test_doctor_passes_and_then_names_what_is_taken_away(namespace, tmp_path):
    file = tmp_path / "gatecell.yaml"
    file.write_text(json.dumps(config(kubernetes=namespace.section)))
    words = "doctor", "--config", file, "--state", tmp_path, "--listen", f"unix:{tmp_path}/s"
    no_engine = {"DOCKER_HOST": f"unix://{tmp_path}/none"}
    assert gatecell(*words, env=no_engine).returncode == 0
    namespace.kubectl("delete", "networkpolicy", "deny-all")
    without_exec = '[{"op": "remove", "path": "/rules/1"}]'
    namespace.kubectl("patch", "role", "server", "--type=json", "--patch", without_exec)
    done = gatecell(*words, env=no_engine)
    assert done.returncode == 1
    assert "get pods/exec, create pods/exec" in done.stdout
    assert "no NetworkPolicy denies cells all egress" in done.stdout


def _content(file):
    try:
        return file.read_bytes()
    except FileNotFoundError:  # Its pod has just gone.
        return b""
