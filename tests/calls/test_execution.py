"""What a caller gets back from a tool: output, endings, caps and arguments."""

import json

import psutil
import pytest

from gatecell import Limit, Outcome, Output
from gatecell.cells import engine
from gatecell.errors import BadRequest, TimedOut
from gatecell.units import MIB
from tests.harness import NAP, Server, at_once, begin, config, eventually, exists, finish

TYPED = {
    "type": "object",
    "properties": {
        "ids": {"type": "array", "items": {"type": "integer"}},
        "n": {"type": "integer"},
        "text": {"type": "string"},
    },
}
FUNCTIONS = """
import pathlib
pathlib.Path(MARK).parent.exists() and pathlib.Path(MARK).touch()

def total(ids):
    return {"total": sum(ids)}

def broken():
    raise LookupError("no such customer")
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    source = tmp_path_factory.mktemp("tools") / "sums.py"
    source.write_text(FUNCTIONS.replace("MARK", repr(str(source.with_name("imported")))))
    tools = {
        "nap": NAP,
        "typed": {"tier": "read", "command": ["cat"], "parameters": TYPED},
        "bare": {"tier": "read", "command": ["cat"]},
        "say": {
            "tier": "read",
            "command": ["printf", "[%s]", "{text}"],
            "parameters": TYPED | {"required": ["text"]},
        },
        "missing": {"tier": "read", "command": ["no-such-program"]},
        "total": {"tier": "read", "python": f"{source}:total", "parameters": TYPED},
        "broken": {"tier": "read", "python": f"{source}:broken"},
    }
    settings = config(tools)
    settings["profiles"]["python"]["limits"] = {"memory": "128MiB", "pids": 32, "disk": "8MiB"}
    with Server(settings) as running:
        running.source = source
        yield running


@pytest.fixture
def python(server):
    return lambda code, **options: server.agent.execute("run_python", {"code": code}, **options)


@pytest.fixture
def shell(server):
    return lambda line, **options: server.agent.execute("run_shell", {"command": line}, **options)


def test_a_call_is_measured_and_audited_with_its_arguments(server, python):
    result = python("print(len(b'x' * (20 << 20)) and sum(range(10**6)))")
    assert (result.outcome, result.exit_code, result.stdout) == ("ok", 0, "499999500000\n")
    assert min(result.wall_time, result.cpu_time) > 0
    assert result.peak_memory > 20 * MIB
    decision, ending = server.audit(call=result.call_id)
    assert (decision["caller"], decision["tool"]) == ("agent", "run_python")
    assert "sum(range" in json.loads(decision["arguments"])["code"]
    assert (ending["outcome"], ending["cell"]) == ("ok", result.cell_id)


def test_a_failing_tool_keeps_its_output_and_exit_code(python):
    result = python("print('abcdefghijkl', end=''); exit(3)")
    assert (result.outcome, result.exit_code, result.stdout) == ("failed", 3, "abcdefghijkl")


def test_any_bytes_come_back_and_the_text_view_does_not_raise(python):
    result = python("import os; os.write(1, bytes(range(256))); os.write(2, b'\\xff')")
    assert result.stdout_bytes == bytes(range(256))
    assert (result.stdout[65:68], result.stdout[-1], result.stderr) == ("ABC", "\ufffd", "\ufffd")


def test_long_output_keeps_its_start_and_end_and_names_its_cap(python):
    result = python("print('start' + 'x' * 5_000_000 + 'end'); exit('one line')")
    assert (result.outcome, result.stderr, result.truncated) == ("failed", "one line\n", True)
    assert (result.stdout[:6], result.stdout[-5:]) == ("startx", "xend\n")
    assert len(result.stdout_bytes) <= MIB
    assert "1MiB (profiles.python.limits.output)" in result.message


def test_unflushed_output_survives_the_time_limit(python):
    result = python("print('so far'); import time; time.sleep(300)", limits={"timeout": "2s"})
    assert (result.outcome, result.limit, result.stdout) == ("limit_exceeded", "time", "so far\n")
    assert "2s (set by this call; profiles.python.limits.timeout is 30s)" in result.message


def test_a_background_process_neither_delays_the_result_nor_survives(shell):
    result = shell("sleep 300 & echo ok")
    assert (result.outcome, result.stdout) == ("ok", "ok\n")
    eventually(lambda: not exists(result.cell_id))


def test_a_loop_that_ignores_sigterm_ends_at_the_limit_and_is_told_of_its_cpu_cap(shell):
    result = shell("trap '' TERM; while :; do :; done", limits={"timeout": 2, "cpus": 0.05})
    assert (result.outcome, result.limit) == (Outcome.LIMIT_EXCEEDED, Limit.TIME)
    assert "profiles.python.limits.cpus" in result.message
    eventually(lambda: not exists(result.cell_id))


@pytest.mark.parametrize(
    ("limit", "code"),
    [
        ("memory", "b'x' * (512 << 20)"),
        ("disk", "open('/tmp/big', 'wb').write(bytes(9 << 20))"),
        ("pids", "import subprocess\nfor _ in range(99): subprocess.Popen(['sleep', '9'])"),
    ],
)
def test_a_cap_is_named_with_the_key_that_raises_it(python, limit, code):
    result = python(f"print('so far')\n{code}")
    assert (result.outcome, result.limit, result.stdout) == ("limit_exceeded", limit, "so far\n")
    assert f"(profiles.python.limits.{limit})" in result.message


def test_exit_137_is_the_tools_own_failure(shell):
    result = shell("exit 137")
    assert (result.outcome, result.exit_code, result.limit) == ("failed", 137, None)
    assert "memory" not in result.message.lower()


def test_a_lower_limit_is_enforced(python):
    code = "b'x' * (64 << 20)"
    assert python(code).ok
    assert python(code, limits={"memory": "32MiB"}).limit is Limit.MEMORY


@pytest.mark.parametrize(
    "limits", [{"memory": "1GiB"}, {"timeout": "1h"}, {"pids": 1}, {"cpus": float("nan")}]
)
def test_a_higher_or_senseless_limit_is_invalid(python, limits):
    result = python("print(1)", limits=limits)
    assert (result.outcome, result.cell_id) == ("invalid", None)
    assert next(iter(limits)) in result.message


def test_an_unknown_limit_is_refused_with_the_known_ones(python):
    with pytest.raises(BadRequest, match=r"'ram'.*memory"):
        python("print(1)", limits={"ram": "1GiB"})


def ended_by_its_client(server, call):
    [ending] = eventually(lambda: server.audit(kind="result", call=call))
    eventually(lambda: not exists(ending["cell"]))
    return ending["outcome"]


def test_a_client_that_hangs_up_destroys_the_cell(server):
    events, call = begin(server.agent, "nap")
    events.close()
    assert ended_by_its_client(server, call) == "cancelled"


def test_a_deadline_destroys_the_cell(server):
    with pytest.raises(TimedOut):
        server.agent.execute("nap", run_id="hurried", timeout=3)
    [decision] = server.audit(kind="decision", run="hurried")
    [ending] = eventually(lambda: server.audit(kind="result", call=decision["call"]))
    assert ending["outcome"] == "cancelled"
    # On a slow machine the deadline can pass while the call still waits for a cell.
    eventually(lambda: "cell" not in ending or not exists(ending["cell"]))


def test_cancelling_returns_the_output_so_far_and_again_changes_nothing(server):
    events, call = begin(server.agent, "nap")
    assert server.agent.get_call(call) is None
    result = server.agent.cancel(call)
    assert (result.outcome, result.stdout) == ("cancelled", "begun\n")
    assert finish(events) == server.agent.cancel(call) == result
    assert ended_by_its_client(server, call) == "cancelled"


def test_a_hundred_calls_each_get_a_cell_and_leave_nothing_behind(server, shell):
    process = psutil.Process(server.process.pid)

    def batch(numbers):
        results = at_once(lambda n: shell(f"ls /tmp/mark; touch /tmp/mark; echo {n}"), numbers)
        assert [result.stdout for result in results] == [f"{n}\n" for n in numbers]
        used = {result.cell_id for result in results}
        eventually(lambda: not used & (left := server.cells()) and len(left) == 1)
        return used

    with engine.connect() as api:
        volumes = api.volumes()["Volumes"]
        first = batch(range(30))
        descriptors = process.num_fds()
        assert len(first | batch(range(30, 100))) == 100
        # Connections to the engine are pooled, so a few more may stay open.
        eventually(lambda: process.num_fds() <= descriptors + 8)
        assert api.volumes()["Volumes"] == volumes


@pytest.mark.parametrize(
    ("tool", "sent", "received"),
    [
        ("typed", '{"ids": "[1,2]", "n": "3", "text": "[3]"}', '{"ids":[1,2],"n":3,"text":"[3]"}'),
        ("typed", '{"n": 3.0, "ids": null}', '{"n":3}'),
        ("typed", '{"n": 9007199254740993}', '{"n":9007199254740993}'),
        ("bare", "", "{}"),
    ],
)
def test_the_tool_gets_exactly_the_arguments_that_were_checked(server, tool, sent, received):
    result = server.agent.execute(tool, sent)
    assert result.stdout == server.audit(call=result.call_id)[0]["arguments"] == received


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        ('{"n": 1, "n": 2}', "duplicate key"),
        ('{"n": NaN}', "NaN"),
        ('{"text": "abc', "cut off"),
        ('{"n": "three"}', "integer"),
        ('{"colour": 1}', "colour"),
        ({"text": "\ud800"}, "surrogate"),
    ],
)
def test_bad_arguments_are_invalid_with_their_cause(server, sent, cause):
    result = server.agent.execute("typed", sent)
    assert (result.outcome, result.guardrail, result.cell_id) == ("invalid", "schema", None)
    assert cause in result.message
    assert [record["guardrail"] for record in server.audit(call=result.call_id)] == ["schema"]


def test_a_value_in_a_command_stays_one_word(server):
    text = "a b; echo $(id) 'é' *"
    assert server.agent.execute("say", {"text": text}).stdout == f"[{text}]"


def test_a_missing_program_is_the_tools_failure_and_is_named(server):
    result = server.agent.execute("missing")
    assert result.outcome is Outcome.FAILED
    assert "no-such-program" in result.stderr


def test_a_function_runs_in_the_cell_and_never_in_the_server(server):
    result = server.agent.execute("total", {"ids": [9007199254740993, 2]})
    assert json.loads(result.stdout) == {"total": 9007199254740995}
    assert not server.source.with_name("imported").exists()


def test_a_function_that_raises_fails_with_its_error(server):
    result = server.agent.execute("broken")
    assert result.outcome is Outcome.FAILED
    assert result.stderr.endswith("LookupError: no such customer\n")


def test_the_code_builtins_read_stdin_which_is_empty_unless_given(server, shell):
    call = {"code": "import sys; print(len(sys.stdin.read()))", "stdin": "é" * 300_000}
    assert server.agent.execute("run_python", call).stdout == "300000\n"
    assert server.agent.execute("run_shell", {"command": "cat", "stdin": "a\nb"}).stdout == "a\nb"
    assert shell("wc -c").stdout == "0\n"


def test_streamed_output_adds_up_to_the_result(server):
    code = "import os\nfor n in range(3000): os.write(1 + n % 2, b'%d,' % n)"
    *pieces, result = server.agent.stream("run_python", {"code": code})
    assert {(type(piece), piece.call_id) for piece in pieces} == {(Output, result.call_id)}
    for first, name in enumerate(("stdout", "stderr")):
        live = b"".join(piece.data for piece in pieces if piece.stream == name).decode()
        assert live == getattr(result, name) == "".join(f"{n}," for n in range(first, 3000, 2))


def test_a_stream_gives_the_calls_id_first_and_a_refusal_last(server):
    first, result = server.agent.stream("unknown")
    assert (first.call_id, first.data, result.outcome) == (result.call_id, b"", "blocked")
