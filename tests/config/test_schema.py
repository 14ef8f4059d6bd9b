"""The JSON Schema agrees with the loader on what people write."""

import json
from pathlib import Path

import jsonschema_rs
import pytest
from ruamel.yaml import YAML

from gatecell.config.document import ConfigError, Document
from gatecell.config.root import Config
from gatecell.config.schema import json_schema
from tests.harness import gatecell

ROOT = Path(__file__).parents[2]
SCHEMA = json_schema()
EDITOR = jsonschema_rs.validator_for(SCHEMA)
SHIPPED = sorted(
    file
    for pattern in (
        "runtime/gatecell/config/**/*.yaml",
        "examples/**/gatecell.yaml",
        "deploy/**/gatecell.yaml",
    )
    for file in ROOT.glob(pattern)
    if not file.name.endswith(".tests.yaml")
)


def verdicts(text):
    """The editor's and the loader's."""
    data = {"profiles": {"p": {"image": "i"}}} | YAML(typ="safe").load(text)
    try:
        Document(data).parse(Config)
    except ConfigError:
        return EDITOR.is_valid(data), False
    return EDITOR.is_valid(data), True


@pytest.mark.parametrize("file", SHIPPED, ids=lambda file: str(file.relative_to(ROOT)))
def test_every_shipped_config_is_accepted(file):
    EDITOR.validate(YAML(typ="safe").load(file))


@pytest.mark.parametrize(
    "text",
    [
        *(f"workspaces: {{size: {size}}}" for size in ("512MiB", "512m", "0.5 GB", "1Gi", 4096)),
        *(f"approvals: {{timeout: {time}}}" for time in ("30s", "2 min", "1h30m", 0.5, "'30'")),
        *(f"callers: {{a: {{rate: {rate}}}}}" for rate in ("600/min", "5 per 10s")),
        *(f"server: {{http: {http}}}" for http in ("off", "false", "'[::1]:80'")),
        "server: {listen: 'unix:/run/gatecell.sock'}",
        "server:\naudit:\ntelemetry:\ncallers:\n  a:\n    budget:",
        "egress: {proxy: 'http://proxy.example.com:3128', hosts: {a.example.com: 192.0.2.1}}",
        "tools: {t: {command: [head, -n, 5], egress: ['GET https://example.com/**']}}",
        "tools: {t: {command: [cat], validate: {file: {path: }}, output: {schema: {}}}}",
        "wrapped: {time: {command: [serve], env: {PORT: 80}}}\ntools: {t: {wrapped: time/now}}",
    ],
)
def test_what_the_loader_takes_is_accepted(text):
    assert verdicts(text) == (True, True)


@pytest.mark.parametrize(
    "text",
    [
        "tool: {}",
        "callers: {a: {budget: {step: 5}}}",
        "callers: {'a b': {}}",
        "callers: {a: {rate: 600}}",
        "workspaces: {size: 5 miles}",
        "approvals: {timeout: soon}",
        "approvals: {timeout: -1}",
        "server: {listen: 7411}",
        "profiles: {p: }",
        "tools: {t: {builtin: run_pyhton}}",
        "tools: {t: {command: [cat], tier: high}}",
        "tools: {t: {python: {source: x}}}",
        "tools: {t: {command: [cat], egress: [{allow: example.com, secrets: s}]}}",
    ],
)
def test_a_slip_is_refused(text):
    assert verdicts(text) == (False, False)


def test_every_key_has_a_description():
    bare = [
        f"{name}.{key}"
        for name, model in {"Config": SCHEMA, **SCHEMA["$defs"]}.items()
        for key, described in model.get("properties", {}).items()
        if not described.get("description")
    ]
    assert not bare, "Give these fields a docstring."


def test_the_published_copy_is_current():
    published = (ROOT / "docs/gatecell.schema.json").read_text()
    current = json.loads(published) == json.loads(gatecell("schema").stdout)
    assert current, "Run: gatecell schema > docs/gatecell.schema.json"


def test_init_points_editors_at_a_schema_and_keeps_one_that_is_there(tmp_path):
    gatecell("init", cwd=tmp_path)
    first = (tmp_path / "gatecell.yaml").read_text().splitlines()[0]
    schema = tmp_path / first.removeprefix("# yaml-language-server: $schema=")
    assert json.loads(schema.read_text()) == SCHEMA
    schema.write_text("mine")
    assert gatecell("init", "--config", "second.yaml", cwd=tmp_path).returncode == 0
    assert schema.read_text() == "mine"
