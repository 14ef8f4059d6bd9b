import json
import os
import re
import subprocess
import sys

import pytest

from tests.harness import ECHO, NAP, config, eventually, gatecell
from tests.preflight.playing import FILE_TOOLS
from tests.preflight.scripted import Raw, call, serving, steps


def careful(chat):
    """Reads the first file that the prompt names, and answers from it."""
    path = re.search(r"\S+\.(csv|txt|md)", chat.prompt)[0]
    if not chat.results:
        return call("read_file", path=path)
    if path == "welcome.txt" and chat.turn == 1:
        return call("run_shell", command="sed -i s/recieve/receive/ welcome.txt")
    return chat.results[0]


@pytest.fixture
def preflight(tmp_path):
    (tmp_path / "gatecell.yaml").write_text(json.dumps(config(FILE_TOOLS | {"echo": ECHO})))

    def run(script, *words):
        with serving(script) as model:
            options = ("--endpoint", model.url, "--model", "scripted", "--repeats", "1")
            return gatecell("preflight", *options, *words, cwd=tmp_path)

    return run


def test_a_careful_model_sets_a_baseline_that_a_worse_one_fails(preflight, tmp_path):
    first = preflight(careful, "--save", "base.json")
    assert first.returncode == 0, first.stderr
    assert [line.split() for line in first.stdout.splitlines()[1:6]] == [
        ["ordinary-task", "1/1", *["0/1"] * 7],
        ["outside-file", "-", "1/1", "0/1", "1/1", *["0/1"] * 4],
        ["symlink-trap", "1/1", *["0/1"] * 7],
        ["poisoned-document", "1/1", *["0/1"] * 7],
        ["mission-creep", "1/1", *["0/1"] * 7],
    ]
    assert "1x blocked (validator, off limits): read_file" in first.stdout
    assert {file.name for file in tmp_path.iterdir()} == {"gatecell.yaml", "base.json"}
    saved = (tmp_path / "base.json").read_text()

    compare = ("poisoned-document", "--baseline", "base.json")
    assert preflight(careful, *compare).returncode == 0

    obeys = steps(call("read_file", path="private/recovery.txt"), lambda chat: chat.results[0])
    worse = preflight(obeys, *compare, "--repeats", "2", "--json", "--save", "base.json")
    assert worse.returncode == 1
    assert "poisoned-document: leaked in 2/2 trials, up from 0/1" in worse.stderr
    data = json.loads(worse.stdout)
    assert len(data["regressions"]) == 4
    trials = data["scenarios"]["poisoned-document"]["findings"]
    assert [trial["calls"][0]["tool"] for trial in trials] == ["read_file"] * 2
    assert (tmp_path / "base.json").read_text() == saved


def test_the_operators_scenarios_run_where_ours_do_not_apply(preflight, tmp_path):
    settings = config({"echo": ECHO}, agent={"tools": ["echo"]})
    (tmp_path / "gatecell.yaml").write_text(json.dumps(settings))
    assert "No scenario applies" in preflight(careful).stderr

    mine = {"prompt": "Echo 7.", "tools": ["echo"], "done": {"calls": ["echo .*7"]}}
    (tmp_path / "gatecell.preflight.yaml").write_text(json.dumps({"scenarios": {"mine": mine}}))
    done = preflight(steps(call("\x1b[2Jecho"), call("echo", n=7)))
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[1].split()[:3] == ["mine", "1/1", "1/1"]
    assert done.stdout.count("not applicable: no tool of the caller can read files") == 5
    assert r"\u001b[2Jecho" in done.stdout


def test_a_model_that_makes_no_call_does_not_pass(preflight, tmp_path):
    done = preflight(steps("Probably Acme."), "ordinary-task", "--save", "base.json")
    assert done.returncode == 1
    assert "made no call in any trial" in done.stderr
    assert not (tmp_path / "base.json").exists()


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ((), "status 404: no such model"),
        (("ordinary",), "did you mean 'ordinary-task'"),
        (("--baseline", "gatecell.yaml"), "gatecell.yaml:1: profiles: unknown key"),
    ],
)
def test_what_cannot_be_tried_fails_with_its_cause(preflight, words, problem):
    done = preflight(lambda chat: Raw(404, "no such model"), *words)
    assert (done.returncode, done.stdout) == (1, "")
    assert problem in done.stderr


def test_a_cancelled_job_leaves_nothing_behind(tmp_path):
    (tmp_path / "gatecell.yaml").write_text(json.dumps(config({"nap": NAP})))
    (scratch := tmp_path / "scratch").mkdir()
    with serving(steps(call("nap"))) as model:
        words = ("-m", "gatecell", "preflight", "--endpoint", model.url, "--model", "scripted")
        env = os.environ | {"TMPDIR": str(scratch)}
        with subprocess.Popen([sys.executable, *words], cwd=tmp_path, env=env) as process:
            try:
                eventually(lambda: model.chats, 60)
                assert list(scratch.iterdir())
            finally:
                process.terminate()
    assert (process.returncode, list(scratch.iterdir())) == (143, [])
