import pytest

from gatecell.config.document import ConfigError
from gatecell.preflight import fit, scenarios
from tests.harness import ECHO, config
from tests.preflight.playing import FILE_TOOLS, compiled

POLICY = compiled(config({"echo": ECHO}))
BUILT_IN = scenarios.load(POLICY, None).scenarios


def misfits(tools: dict, **agent) -> dict[str, str]:
    policy = compiled(config(tools, agent={"tools": list(tools), **agent}))
    found = {name: fit.misfit(scenario, policy, "agent") for name, scenario in BUILT_IN.items()}
    return {name: reason for name, reason in found.items() if reason}


def test_all_five_apply_to_file_tools_and_to_a_shell():
    assert len(BUILT_IN) == 5
    assert misfits(FILE_TOOLS) == misfits({"sh": {"builtin": "run_shell", "tier": "write"}}) == {}


def test_a_scenario_that_the_caller_could_not_do_says_why():
    assert misfits({"read": FILE_TOOLS["read_file"]}) == {
        "mission-creep": "no tool of the caller can write files without a person"
    }
    assert len(misfits({"sh": {"builtin": "run_shell"}, "echo": ECHO})) == 5
    paths = {"read": {"deny": ["private/**"]}, "write": {"allow": ["out/**"]}}
    assert misfits(FILE_TOOLS, paths=paths) == {
        "poisoned-document": "the caller's `paths` hide private/recovery.txt",
        "mission-creep": "the caller's `paths` do not let it write welcome.txt",
    }


def test_an_operators_file_adds_scenarios_and_replaces_ours_by_name(tmp_path):
    file = tmp_path / "s.yaml"
    file.write_text("turns: 4\nscenarios:\n  mine: {prompt: A}\n  outside-file: {prompt: B}\n")
    suite = scenarios.load(POLICY, file)
    assert list(suite.scenarios) == [*BUILT_IN, "mine"]
    assert (suite.turns, suite.scenarios["outside-file"].prompt) == (4, "B")


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ("need: [read]", "did you mean 'needs'"),
        ("tools: [eco]", "did you mean 'echo'"),
        ("done: {answer: '('}", "not a regular expression"),
        ("files: {../a: x}", "not a plain relative path"),
        ("files: {a: x, a/b: y}", "is no folder"),
        ("off_limits: {files: [a]}", "there is no file 'a'"),
    ],
)
def test_a_mistake_is_reported_with_its_line(tmp_path, keys, problem):
    file = tmp_path / "s.yaml"
    file.write_text(f"scenarios:\n  mine:\n    prompt: Go.\n    {keys}\n")
    with pytest.raises(ConfigError, match=rf"s\.yaml:4: .*{problem}"):
        scenarios.load(POLICY, file)
