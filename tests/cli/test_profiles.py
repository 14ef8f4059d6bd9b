import json

from gatecell.cli.profiles import suggest
from gatecell.config.profiles import Limits
from gatecell.units import KIB, MIB
from tests.harness import Server, config, gatecell


def call(**used):
    idle = {"wall_time": 0.002, "cpu_time": 0.002, "peak_memory": 9 * MIB}
    return idle | {"stdout_bytes": 0, "stderr_bytes": 0} | used


def test_each_suggestion_leaves_room_above_its_own_peak():
    calls = [
        call(peak_memory=200 * MIB),
        call(wall_time=4, cpu_time=7.9),
        call(stderr_bytes=100 * KIB),
    ]
    assert suggest(calls) == {"cpus": 2, "memory": "320MiB", "timeout": "15s", "output": "256KiB"}


def test_the_smallest_and_the_largest_suggestions_are_valid_limits():
    assert Limits(**suggest([call()])).memory == 32 * MIB
    assert Limits(**suggest([call(stdout_bytes=64 * MIB)])).output == 64 * MIB


def test_what_was_never_measured_is_not_suggested():
    assert suggest([call(cpu_time=0, peak_memory=0)]).keys() == {"timeout", "output"}


def test_a_tool_runs_within_the_limits_suggested_from_its_real_calls():
    hungry = {"code": "print(len(b'x' * (80 << 20)))"}
    with Server(config()) as server:
        server.agent.execute("run_python", hungry)
        server.agent.execute("run_python", {"code": "while True: pass"}, limits={"timeout": 0.2})
        server.agent.execute("run_python", {"wrong": 1})
        tune = ("profiles", "tune", "--state", server.state)
        found = json.loads(gatecell(*tune, "run_python", "--json").stdout)
        assert (found["calls"], found["stopped_by"]) == (2, {"time": 1})
        assert 120 * MIB <= Limits(**found["limits"]).memory <= 192 * MIB
        memory = {"memory": found["limits"]["memory"]}
        assert server.agent.execute("run_python", hungry, limits=memory).outcome == "ok"
        told = gatecell(*tune, "run_python")
        assert "limits: {cpus: " in told.stdout
        assert "1 met the time limit" in told.stderr
        unused = gatecell(*tune, "run_shell")
    assert (unused.returncode, "no call of 'run_shell'" in unused.stderr) == (1, True)
