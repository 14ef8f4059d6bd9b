import re
import subprocess
import sys
from pathlib import Path

import pytest

from gatecell import local
from tests.builtins import index
from tests.harness import gatecell

EXAMPLES = Path(__file__).parents[2] / "examples"


def initialised(folder, template):
    assert gatecell("init", "--template", template, cwd=folder).returncode == 0
    return folder / "gatecell.yaml"


def demo(name, *words):
    script = EXAMPLES / name / "demo.py"
    return subprocess.check_output([sys.executable, script, *words], text=True)


@pytest.mark.parametrize("template", ["data", "coding", "support", "eval"])
def test_a_template_passes_its_own_cases(tmp_path, template):
    initialised(tmp_path, template)
    done = gatecell("policy", "test", "gatecell.tests.yaml", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_eval_template_lets_samples_fail_and_repeat(tmp_path):
    with local(initialised(tmp_path, "eval")) as client:
        results = client.map("run_python", [{"code": "exit(1)"}] * 12, run_id="r")
        assert {result.outcome for result in results} == {"failed"}


def test_the_coding_template_carries_an_agents_loop(tmp_path):
    config, project = initialised(tmp_path, "coding"), tmp_path / "project"
    project.mkdir()
    (project / "sums.py").write_text("assert 1 + 1 == 3\nassert 2 * 2 == 4\n")
    with index.serving() as (packages, _):
        text = config.read_text().replace("https://packages.example.com/simple", packages["pip"])
        downloads = f"[{packages['downloads'][0]}]\n      private: true"
        config.write_text(text.replace("[https://files.example.com]", downloads))
        edits = ["--good", "sums.py", "3", "2", "--bad", "sums.py", "4", "5"]
        test = ["--install", "greeter", "--test", "greet && python sums.py"]
        said = demo("coding_agent", config, project, *test, *edits)
    assert re.findall(r"^test: (\w+)", said, re.MULTILINE) == ["failed", "ok", "failed", "ok"]
    assert said.count("diff --git") == 1
    assert [file.read_text() for file in project.iterdir()] == [
        "assert 1 + 1 == 2\nassert 2 * 2 == 4\n"
    ]


def test_the_data_template_carries_an_analysis_through_a_restart(tmp_path):
    (tmp_path / "in.csv").write_text("g,v\na,1\na,3\nb,10\nb,\n")
    columns = ["--group", "g", "--value", "v", "--out", tmp_path]
    said = demo("analysis", initialised(tmp_path, "data"), tmp_path / "in.csv", *columns)
    assert re.search(r"step 25: .* b has the highest mean", said)
    assert "\na,2,3.0,2.0," in (tmp_path / "summary.csv").read_text()
    assert (tmp_path / "figure-1.png").read_bytes().startswith(b"\x89PNG")
