import subprocess
import sys

import pytest
from pydantic import ValidationError

from gatecell.config.base import Mistake
from gatecell.config.validators import Validator
from gatecell.gate.arguments import Schema
from gatecell.gate.validators import Validators
from tests.gate.validators.checking import Checked

STRINGS = {"type": "array", "items": {"type": "string"}}


def test_each_item_of_an_array_is_checked():
    paths = Checked({"anyOf": [STRINGS, {"type": "null"}]}, path={})
    assert paths.passed(["./a", "b/"]) == ["a", "b"]
    assert paths.passed(None) is None
    assert "'a[1]' leads outside" in paths.refused(["a", "../b"])
    assert "1,000 items" in paths.refused(["a"] * 1001)


def test_the_canonical_form_must_still_fit_the_schema():
    docs = Checked({"type": "string", "pattern": "^docs/"}, path=None)
    assert "canonical form" in docs.refused("docs/../key")


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ({"path": {}}, "/hunter2"),
        ({"url": {"hosts": ["example.com"]}}, "https://hunter2.example.com"),
        ({"shell": {"allow": ["ls"]}}, "hunter2"),
        ({"sql": {"dialect": "sqlite", "tables": ["t"]}}, "select 1 from hunter2"),
        ({"sql": {"dialect": "sqlite", "tables": ["t"]}}, "select 1 from t t hunter2"),
        ({"sql": {"dialect": "sqlite", "tables": ["t"]}}, "select hunter2()"),
    ],
)
def test_a_sensitive_value_is_never_quoted(kind, value):
    assert "hunter2" in Checked(**kind).refused(value)
    assert "hunter2" not in Checked(sensitive=["a"], **kind).refused(value)
    assert "longer than the limit" in Checked(**kind).refused("a" * 20_000)
    assert "NUL" in Checked(**kind).refused("a\0")


@pytest.mark.parametrize("schema", [{"type": "integer"}, {"type": "array"}, {"minLength": 1}])
def test_an_argument_that_may_not_be_text_is_a_mistake(schema):
    with pytest.raises(Mistake, match="as a string"):
        Checked(schema, path={})


def test_an_undeclared_argument_is_a_mistake():
    with pytest.raises(Mistake, match="not an argument") as caught:
        Validators({"b": Validator(path={})}, Schema({}))
    assert caught.value.place == ("b",)


@pytest.mark.parametrize("kinds", [{}, {"path": {}, "shell": {"allow": ["ls"]}}])
def test_a_validator_has_exactly_one_kind(kinds):
    with pytest.raises(ValidationError, match="exactly one"):
        Validator(**kinds)


def test_no_parser_is_loaded_until_it_is_configured():
    program = (
        "import sys, gatecell.gate.validators, gatecell.gate.rules, gatecell.gate.argv;"
        "print({'sqlglot', 'tree_sitter', 'cel_expr_python'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
