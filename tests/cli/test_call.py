import base64
import json
import os
import signal
import subprocess
import sys
from functools import partial

import pytest

from gatecell import Outcome
from gatecell.cli.results import EXIT_CODES
from tests.cli.pseudoterminal import Terminal
from tests.harness import Server, config, eventually, gatecell

ECHO = {
    "tier": "read",
    "command": ["cat"],
    "parameters": {
        "type": "object",
        "properties": {"text": {"type": "string"}, "count": {"type": "integer"}},
    },
}


@pytest.fixture(scope="module")
def server():
    with Server(config({"echo": ECHO, "careful": {"builtin": "run_python"}})) as server:
        yield server


@pytest.fixture
def agent(server):
    return partial(gatecell, env=server.env_for(server.agent))


@pytest.fixture
def admin(server):
    return partial(gatecell, env=server.env_for(server.admin))


@pytest.fixture
def start(server):
    started = []

    def start(*words):
        command = [sys.executable, "-m", "gatecell", "call", *words]
        env, pipe = os.environ | server.env_for(server.agent), subprocess.PIPE
        started.append(subprocess.Popen(command, env=env, stdout=pipe, stderr=pipe))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def test_output_goes_to_its_streams_and_the_outcome_to_stderr(agent):
    done = agent("call", "run_shell", "command=echo out; printf err >&2; exit 7")
    assert (done.returncode, done.stdout) == (3, "out\n")
    assert done.stderr.startswith("err\nfailed")
    assert "exit code 7" in done.stderr


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["nothing"], 4, "blocked: This tool is not available."),
        (["echo", "count=many"], 5, "invalid: Argument 'count'"),
        (["run_shell", "command=sleep 9", "--limit", "timeout=0.2s"], 9, "limit_exceeded"),
        (["echo", "--limit", "speed=1"], 1, "There is no limit 'speed'"),
        (["echo", "text"], 2, "NAME=VALUE"),
        (["echo", "text=a", "text=b"], 2, "given twice"),
        (["echo", "text@/no/such/file"], 2, "cannot be read"),
        (["echo", "text=a", "--arguments", "{}"], 2, "not both"),
    ],
)
def test_each_failure_has_its_exit_code_and_message(agent, words, code, said):
    done = agent("call", *words)
    assert (done.returncode, done.stdout) == (code, "")
    assert said in done.stderr
    assert "Traceback" not in done.stderr


def test_every_outcome_has_an_exit_code_of_its_own():
    assert len({EXIT_CODES[outcome] for outcome in Outcome} - {1, 2}) == len(Outcome)


def test_a_value_is_literal_and_only_the_at_form_reads_a_file(agent, tmp_path):
    file = tmp_path / "a=b.txt"
    file.write_text("7")
    done = agent("call", "echo", f"text=@{file}", f"count@{file}")
    assert json.loads(done.stdout) == {"text": f"@{file}", "count": 7}


def test_whole_arguments_come_from_standard_input(agent):
    done = agent("call", "echo", "--arguments", "@-", input='{"text": "é"}')
    assert json.loads(done.stdout) == {"text": "é"}


def test_a_pipe_gets_the_exact_bytes(start):
    process = start("run_python", "code=import os; os.write(1, bytes(range(256)))")
    assert process.communicate()[0] == bytes(range(256))


def test_a_tool_cannot_drive_a_terminal(server):
    code = r"code=import os; os.write(1, b'\x1b[2Jcaf\xc3\xa9\xff'); os.write(2, b'\x1b]0;x\x07')"
    with Terminal("call", "run_python", code, env=server.env_for(server.agent)) as terminal:
        shown = terminal.until("\nok (")
    assert "\x1b" not in shown
    assert r"\u001b[2Jcafé\xff" in shown
    assert r"\u001b]0;x\u0007" in shown


def test_json_holds_the_whole_result_and_loses_no_byte(agent):
    done = agent("call", "run_shell", r"command=printf '\377'", "--json", "--run", "as-json")
    result = json.loads(done.stdout)
    assert (result["outcome"], result["run_id"], result["exit_code"]) == ("ok", "as-json", 0)
    assert base64.b64decode(result["stdout_base64"]) == b"\xff"
    assert result["budget_left"]["cost"] > 0


def test_a_resend_prints_the_first_result(agent):
    words = "call", "run_python", "code=import os; print(os.urandom(8))", "--idempotency-key", "k"
    assert agent(*words).stdout == agent(*words).stdout != ""


def test_cut_output_is_said_and_its_end_can_be_fetched(agent):
    done = agent("call", "run_shell", "command=seq 5000", "--limit", "output=1KiB")
    assert len(done.stdout) == 1024
    assert agent(*done.stderr.split("`")[1].split()[1:]).stdout.endswith("\n5000\n")


def test_output_is_live_and_ctrl_c_cancels(start):
    process = start("run_shell", "command=echo first; sleep 25")
    assert process.stdout.readline() == b"first\n"
    process.send_signal(signal.SIGINT)
    assert process.communicate()[1].startswith(b"cancelled")
    assert process.returncode == 130


def test_ctrl_c_cancels_a_silent_call_that_has_a_key(server, start, agent):
    process = start("run_shell", "command=sleep 25", "--run", "quiet", "--idempotency-key", "k")
    call = eventually(lambda: server.audit(run="quiet", kind="decision"))[0]["call"]
    assert agent("calls", "get", call).returncode == 13
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert server.agent.wait(call, 10).outcome == "cancelled"


def test_a_closed_pipe_is_quiet(start):
    process = start("run_shell", "command=seq 100000")
    process.stdout.close()
    assert process.stderr.read() == b""


def test_a_call_can_wait_for_approval(server, start):
    process = start("careful", "code=print('ran')", "--wait", "1min")
    call = process.stderr.readline().split()[-1].decode()
    server.admin.approve(server.admin.get_approval(call))
    assert (process.communicate()[0], process.returncode) == (b"ran\n", 0)


def test_a_waiting_call_is_waited_for_and_cancelled_by_id(agent):
    asked = agent("call", "careful", "code=pass", "--json", "--wait", "0.1s")
    call = json.loads(asked.stdout)["call_id"]
    assert asked.returncode == agent("calls", "wait", call, "--timeout", "0.1s").returncode == 6
    assert agent("calls", "cancel", call).returncode == 0
    assert agent("calls", "wait", call).returncode == 10


def test_tools_lists_what_the_key_may_call(agent):
    rows = [line.split()[:4] for line in agent("tools").stdout.splitlines()]
    assert ["run_python", "write", "code", "[stdin]"] in rows


def test_a_run_is_extended_stopped_and_resumed(server, admin):
    before = server.agent.open_run("job", subject="ann").left.steps
    assert f" 0/{before + 5} " in admin("runs", "extend", "agent", "job", "--steps", "5").stdout
    admin("runs", "stop", "agent", "job", "--reason", "looping")
    assert "looping" in server.agent.execute("echo", run_id="job").message
    assert "stopped this run: looping" in admin("runs", "list").stdout
    admin("runs", "resume", "agent", "job")
    assert server.agent.execute("echo", run_id="job").ok


def test_an_empty_run_id_does_not_stop_the_caller(server, admin):
    assert admin("runs", "stop", "agent", "").returncode == 2
    assert server.agent.execute("echo").ok


def test_a_caller_is_stopped_and_resumed(server, admin):
    admin("callers", "stop", "agent")
    assert server.agent.execute("echo").outcome == "blocked"
    admin("callers", "resume", "agent")
    assert server.agent.execute("echo").ok


def test_a_key_works_and_is_revoked_while_the_server_runs(server):
    key = gatecell("keys", "create", "late", "--role", "caller", "--state", server.state).stdout
    env = {"GATECELL_ADDRESS": server.address, "GATECELL_API_KEY": key}
    assert gatecell("tools", env=env).returncode == 0
    gatecell("keys", "revoke", "late", "--state", server.state)
    assert gatecell("tools", env=env).stderr == "Error: This API key was revoked.\n"


def test_doctor_knows_a_running_server_of_its_own(server):
    places = "--config", server.config, "--state", server.state, "--listen", server.address
    done = gatecell("doctor", *places)
    assert done.returncode == 0
    assert "a server is running" in done.stdout
