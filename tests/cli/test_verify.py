import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.verify.workshop import image_with

CONFIG = """
profiles:
  strict: {image: gatecell/python, limits: {timeout: 1ms, output: 10}}
  lax: {image: gatecell/python, seccomp: open.json}
secrets:
  real: {env: NOT_SET_ANYWHERE}
"""
THEIRS = rb"""#!/bin/sh
case $2 in
'') printf 'holds\nbreaks\nunsure\n' ;;
breaks) printf '\033[2J</failure>\000\377'; exit 1 ;;
unsure) exit 7 ;;
esac
"""


@pytest.fixture
def verify(tmp_path):
    (tmp_path / "gatecell.yaml").write_text(CONFIG)
    (tmp_path / "open.json").write_text('{"defaultAction": "SCMP_ACT_ALLOW"}')

    def run(*words):
        command = [sys.executable, "-m", "gatecell", "verify", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_a_sound_profile_passes_without_the_operators_secrets_or_state(verify, tmp_path):
    done = verify("--profile", "strict", "privileges.trace", "guest.unknown_frame")
    assert [row.split()[:3] for row in done.stdout.splitlines()[1:]] == [
        ["strict", "privileges.trace", "pass"],
        ["strict", "guest.unknown_frame", "pass"],
    ]
    assert done.returncode == 0
    assert "malformed" not in done.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"gatecell.yaml", "open.json"}


def test_each_profile_is_checked_and_a_lax_one_fails(verify):
    done = verify("privileges.trace", "--json")
    report = json.loads(done.stdout)
    verdicts = {each["profile"]: each["checks"][0]["verdict"] for each in report["profiles"]}
    assert (verdicts, done.returncode) == ({"strict": "pass", "lax": "fail"}, 1)
    assert report["counts"] == {"pass": 1, "fail": 1, "could-not-run": 0}


def test_a_teams_image_gives_every_verdict_and_its_text_stays_text(verify, tmp_path):
    with image_with(THEIRS) as image:
        done = verify("--profile", "strict", "--image", image, "--junit", "out.xml")
        unsure = verify("--profile", "strict", "--image", image, "image.unsure")
    assert (done.returncode, unsure.returncode) == (1, 1)
    assert "0 passed, 0 failed, 1 could not run" in unsure.stderr
    shown = "\\u001b[2J</failure>\\u0000\ufffd"
    assert shown in done.stdout
    root = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [case[0].tag for case in root.iter("testcase")] == ["system-out", "failure", "error"]
    assert root.find(".//failure").get("message") == shown


def test_a_group_is_listed_with_its_claims(verify):
    listed = json.loads(verify("--list", "--json", "guest").stdout)
    assert {check["name"].partition(".")[0] for check in listed} == {"guest"}
    assert all(check["claim"] for check in listed)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["netwrk"], "did you mean 'network'?"),
        (["--profile", "strikt"], "did you mean 'strict'?"),
        (["--junit", "nowhere/out.xml"], "cannot be written"),
        (["--profile", "strict", "--image", "gatecell/python"], "/gatecell-verify: No such file"),
    ],
)
def test_bad_input_is_refused_with_its_cause(verify, words, cause):
    done = verify(*words)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr
