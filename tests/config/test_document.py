"""The operator's file: as people save it, and with the mistakes that they make."""

import pytest

from gatecell.calls.service import compile_policy
from gatecell.config.document import ConfigError, Document
from gatecell.units import MIB

SAMPLE = """\
server:
  listen: 127.0.0.1:7411
profiles:
  python:
    image: gatecell/python
    limits: {memory: 512MiB, timeout: 30s}
tools:
  run_python: {builtin: run_python, tier: write}
  greet:
    description: |
      Grüßt café guests.
      Politely.
    tier: read
    profile: python
    parameters:
      type: object
      properties: {name: {type: string}}
      required: [name]
    command: [head, -n, 5, "{name}"]
callers:
  agent:
    tools:
      - run_python
      - greet
    rate: 600/min
    budget: {steps: 500, time: 1h}
"""
COMMAND = 'command: [head, -n, 5, "{name}"]'


@pytest.fixture
def load(tmp_path):
    def load(content):
        file = tmp_path / "gatecell.yaml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return compile_policy(Document(file)).config

    (tmp_path / "tools.py").write_text("def greet(name):\n    return name\n")
    (tmp_path / "broken.py").write_text("def greet(:\n")
    return load


def test_the_sample_is_read_as_it_is_meant(load):
    config = load(SAMPLE)
    assert config.profiles["python"].limits.memory == 512 * MIB
    assert config.tools["greet"].description == "Grüßt café guests.\nPolitely.\n"
    assert config.tools["greet"].command == ("head", "-n", "5", "{name}")
    assert (config.callers["agent"].rate, config.callers["agent"].budget.time) == ((600, 60), 3600)


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.replace("\n", "\r\n"),
        SAMPLE.encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        f"# A note.\n---\n{SAMPLE.rstrip()}",
        SAMPLE.replace("512MiB", "0.5 GB").replace("1h", "60 minutes").replace("30s", "30"),
    ],
    ids=["crlf", "bom", "utf-16", "comment", "spellings"],
)
def test_the_same_content_saved_another_way_is_the_same_config(load, saved):
    assert load(saved).digest == load(SAMPLE).digest


@pytest.mark.parametrize("ending", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize(
    ("right", "wrong", "line", "fix"),
    [
        ("profiles:", "profile:", 3, "did you mean 'profiles'?"),
        ("memory:", "memroy:", 6, "did you mean 'memory'?"),
        ("512MiB", "lots", 6, "like 512MiB"),
        ("512MiB", "512", 6, "no unit means bytes"),
        ("30s", "soon", 6, "like 30s"),
        ("    image: gatecell/python\n", "", 4, "image: this key is required"),
        ("    image:", "\timage:", 5, "spaces, not tabs"),
        ("builtin: run_python", "builtin: run_pyhton", 8, "did you mean 'run_python'?"),
        ("  greet:", "  fs.read:", 9, "1 to 64 letters"),
        ("  greet:", "  run_python:", 9, "duplicate key"),
        ("tier: read", "tier: safe", 13, "'consequential'"),
        ("profile: python", "profile: pyton", 14, "did you mean 'python'?"),
        ("tier: read", "sensitive: [nmae]", 13, "parameters (name)"),
        ("tier: read", "scope: {nmae: names}", 13, "parameters (name)"),
        ("tier: read", "builtin: run_shell", 9, "exactly one of"),
        (COMMAND, "command: head -n 5", 19, "like [a, b]"),
        (COMMAND, "python: tools.py:gret", 19, "did you mean 'greet'?"),
        (COMMAND, "python: absent.py:greet", 19, "absent.py cannot be read"),
        (COMMAND, "python: broken.py:greet", 19, "not valid Python"),
        ("- greet", "- gret", 24, "did you mean 'greet'?"),
        ("600/min", "600", 25, "like 600/min"),
        ("budget: {steps: 500, time: 1h}", "ceiling: {steps: 5}", 26, "at least the budget's"),
        ("127.0.0.1:7411", "0.0.0.0:7411", 2, "add server.tls"),
        ("listen: 127.0.0.1:7411", "http: 192.0.2.1:7412", 2, "add server.tls"),
        ("write}", "write, egress: [{allow: 'GET https://example.com/'}]}", 8, "unattended: true"),
    ],
)
def test_a_mistake_gives_its_file_line_and_fix(load, tmp_path, ending, right, wrong, line, fix):
    with pytest.raises(ConfigError) as raised:
        load(SAMPLE.replace(right, wrong).replace("\n", ending))
    assert str(raised.value).startswith(f"{tmp_path}/gatecell.yaml:{line}: ")
    assert fix in str(raised.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SAMPLE.encode("latin-1"), r":11: .*save the file as UTF-8"),
        ("", "profiles: this key is required"),
        ("- a\n", "expected keys with values"),
        ("profiles: !!python/name:os.getcwd\n", r":1: not valid YAML"),
    ],
    ids=["latin-1", "empty", "list", "python tag"],
)
def test_a_file_that_is_no_config_says_why(load, content, message):
    with pytest.raises(ConfigError, match=message):
        load(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"absent\.yaml: cannot be read"):
        Document(tmp_path / "absent.yaml")


def test_a_public_address_is_accepted_once_tls_is_said_to_end_upstream(load):
    config = load(SAMPLE.replace("127.0.0.1:7411", "0.0.0.0:7411\n  tls_ends_upstream: true"))
    assert config.server.listen == ("0.0.0.0", 7411)


def test_the_digest_covers_the_source_of_a_function(load, tmp_path):
    text = SAMPLE.replace(COMMAND, "python: tools.py:greet")
    before = load(text).digest
    (tmp_path / "tools.py").write_text("def greet(name):\n    return name.upper()\n")
    assert load(text).digest != before


@pytest.mark.parametrize("when", ["! has(args.name)", "!has(args.name)", "*.md"])
def test_text_that_yaml_reads_in_its_own_way_must_be_quoted(load, when):
    rule = f"{COMMAND}\n    rules:\n      - then: ask\n        when: {when}"
    with pytest.raises(ConfigError, match=r":22: .* in quotes"):
        load(SAMPLE.replace(COMMAND, rule))
    assert load(SAMPLE.replace("Politely.", when))


def test_a_refused_item_is_not_also_reported_as_an_empty_list(load):
    with pytest.raises(ConfigError) as caught:
        load(SAMPLE.replace(COMMAND, COMMAND + "\n    validate: {name: {path: {allow: [1]}}}"))
    assert len(str(caught.value).splitlines()) == 1
