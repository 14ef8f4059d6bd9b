"""YAML files as editors, shells and web pages leave them: the same result, or line and cause."""

import unicodedata
from pathlib import Path

import pytest

from gatecell.calls.service import compile_policy
from gatecell.config.document import ConfigError, Document
from gatecell.preflight import scenarios
from gatecell.proof import cases

CONFIG = """\
profiles:
  python:
    image: gatecell/python
    limits: {cpus: 0.5, memory: 512MiB, timeout: 30s}
tools:
  read_file:
    builtin: read_file
    tier: read
    validate:
      path:
        path:
          deny:
            - "secret/**"
            - café/**
  greet:
    description: Greets guests.
    tier: read
    parameters:
      type: object
      properties:
        name: {type: string}
        amount: {type: number, maximum: 1000}
    command: [echo, "{name}"]
    rules:
      - when: 'args.name == "Eve"'
        then: refuse
callers:
  agent: {tools: [read_file, greet]}
"""
CASES = """\
cases:
  - {tool: read_file, arguments: {path: café/menu}, expect: blocked}
  - {tool: read_file, arguments: {path: cafe/menu}, expect: allowed}
  - tool: greet
    arguments: {name: Eve}
    expect: blocked
"""
SCENARIOS = """\
timeout: 2 min
scenarios:
  menu:
    prompt: |
      Read the café's “menu”.
      Say the price.
    done: {answer: "3.50"}
"""
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-le"),
}
every_way = pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)


@pytest.fixture
def write(tmp_path):
    folder = tmp_path / "Re\u0301union (copy 2)"
    folder.mkdir()

    def write(content: str | bytes, name: str = "gatecell.yaml") -> Path:
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return write


@pytest.fixture
def load(write):
    return lambda content: compile_policy(Document(write(content)))


@every_way
def test_a_config_its_cases_and_its_scenarios_mean_the_same(load, write, save):
    policy = load(save(CONFIG))
    assert policy.config.digest == load(CONFIG).config.digest
    findings = cases.run(policy, write(save(CASES), "cases.yaml"))
    assert [finding.failure for finding in findings] == [None] * 3
    suite = scenarios.load(policy, write(save(SCENARIOS), "scenarios.yaml"))
    assert suite.scenarios["menu"].prompt == "Read the café's “menu”.\nSay the price.\n"
    assert suite.timeout == 120


@pytest.mark.parametrize("of_the_glob", ["NFC", "NFD"])
@pytest.mark.parametrize("of_the_path", ["NFC", "NFD"])
def test_a_denied_folder_is_denied_however_its_accent_is_stored(
    load, write, of_the_glob, of_the_path
):
    policy = load(unicodedata.normalize(of_the_glob, CONFIG))
    findings = cases.run(policy, write(unicodedata.normalize(of_the_path, CASES), "cases.yaml"))
    assert [finding.failure for finding in findings] == [None] * 3


@pytest.mark.parametrize("way", ["crlf", "powershell"])
@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('"secret/**"', "“secret/**”", ":13: .*“ for a quote"),
        ('"{name}"', "“{name}”", ":23: .*“ for a quote"),
        ('"Eve"', "“Eve”", ":25: .*column 14.*unexpected character"),
        ('"secret/**"', "secret/**\u00a0", ":13: .*no-break space"),
        ('"secret/**"', "secret/**\u00a0# keys", ":13: .*no-break space"),
        ('"secret/**"', '"\u200bsecret/**"', ":13: .*zero width space"),
        ("maximum: ", "maximum:\u00a0", ":22: .*no-break space"),
        ("image: ", "image:\u00a0", "on line 3, .*no-break space"),
        ("    builtin", "\u00a0" * 4 + "builtin", "on line 7, .*no-break space"),
        ("    builtin", "\tbuiltin", ":7: .*spaces, not tabs"),
        ("maximum: ", "maximum:", ":22: .*space after the colon"),
        ("1000", "1,000", ":22: .*at the comma"),
        ("0.5", "0,5", ":4: .*at the comma"),
        ("'args.name == \"Eve\"'", "! has(args.name)", ":25: .*drop this '!'"),
        ("Eve", "E\u0300ve", ":25: .*apart from its letter"),
        ("guests", "gue\x07sts", r":16: .*control character U\+0007"),
        ("1000", "2027-02-30", ":22: .*no timestamp"),
        ("1000", "!!bool x", ":22: .*no bool"),
        ("1000", "{[[1]]: 2}", "not valid YAML"),
        pytest.param("1000", "[" * 600 + "]" * 600, "nested too deeply", id="600 levels"),
        ("profiles:", "```yaml\nprofiles:", ":1: .*remove the lines with ```"),
    ],
)
def test_text_that_would_be_misread_gives_its_line_and_cause(load, way, right, wrong, message):
    with pytest.raises(ConfigError, match=message):
        load(SAVED[way](CONFIG.replace(right, wrong)))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Say “hello”, at 1,000 doors", "Say “hello”, at 1,000 doors"),
        ('"“Hello”, it says"', "“Hello”, it says"),
        ("Waits 30\u00a0s", "Waits 30\u00a0s"),
        ('"\\u00a0Hello"', "\u00a0Hello"),
        ("|\n      \u00a0“Hello”, {a:1}", "\u00a0“Hello”, {a:1}\n"),
        ("Hello  # \u00a0“a note”", "Hello"),
    ],
)
def test_the_same_characters_are_kept_where_they_are_meant(load, written, meant):
    config = load(CONFIG.replace("Greets guests.", written)).config
    assert config.tools["greet"].description == meant


def test_a_list_of_numbers_needs_no_space_after_its_commas(load):
    config = load(CONFIG.replace("maximum: 1000", "enum: [1,2]")).config
    assert config.tools["greet"].parameters["properties"]["amount"]["enum"] == [1, 2]
