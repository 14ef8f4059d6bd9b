import json
import shutil
from importlib.resources import files

from tests.harness import gatecell
from tests.proof import desk


def test_the_starter_cases_pass_with_no_engine_and_fail_when_a_tool_is_taken_away(tmp_path):
    config = tmp_path / "gatecell.yaml"
    shutil.copy(files("gatecell") / "config/starter.yaml", config)
    shutil.copy(files("gatecell") / "config/starter.tests.yaml", tmp_path / "gatecell.tests.yaml")
    done = gatecell("policy", "test", cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0, done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "gatecell.gate.policy" in imported
    assert not imported & {"docker", "grpc"}

    config.write_text(config.read_text().replace("[read_file, ", "["))
    done = gatecell("policy", "test", "--config", config)
    assert done.returncode == 1
    assert "expected allowed, got blocked (allowlist)" in done.stdout


def test_check_lists_who_may_do_what_and_reads_no_secret(tmp_path):
    desk.write(tmp_path, desk.settings() | {"secrets": {"s": {"env": "NOT_SET_ANYWHERE"}}})
    done = gatecell("policy", "check", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "scope: id in tickets; reaches GET https://example.com/t/{id}" in done.stdout


def test_check_names_the_mistake_of_each_tool(tmp_path):
    tools = {"a": desk.tool(sensitive=["nope"]), "b": desk.tool(scope={"idd": "tickets"})}
    file = desk.write(tmp_path, desk.settings(tools))
    done = gatecell("policy", "check", cwd=tmp_path)
    assert done.returncode == 1
    for word in ('"nope"', '"idd"'):
        line = file.read_text().partition(word)[0].count("\n") + 1
        assert f"gatecell.yaml:{line}: " in done.stderr


def test_explain_shows_the_steps_and_what_the_tool_would_get(tmp_path):
    desk.write(tmp_path, desk.settings())
    words = ("policy", "explain", "ticket", '{"id": "4"}')
    shown = gatecell(*words, "--scope", '{"tickets": [4]}', cwd=tmp_path).stdout
    for part in ("Decision: allowed", '{"id":4}', "echo 4", "https://example.com/t/4"):
        assert part in shown

    refused = json.loads(gatecell(*words, "--json", cwd=tmp_path).stdout)
    steps = {step["guardrail"]: step["result"] for step in refused["steps"]}
    assert (steps["schema"], steps["scope"], steps["rule"]) == ("passed", "refused", "not reached")
    assert refused["given"] == {}
