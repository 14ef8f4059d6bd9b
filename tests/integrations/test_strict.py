import pytest

from gatecell.integrations.strict import strict_schema


def holding(argument, **more):
    return {"type": "object", "properties": {"a": argument}, "additionalProperties": False, **more}


def test_what_strict_mode_lacks_moves_to_the_description():
    names = {"type": "array", "items": {"type": "string", "description": "Who.", "maxLength": 9}}
    strict = strict_schema(holding(names, required=["a"]))
    told = {"type": "string", "description": 'Who. {"maxLength": 9}'}
    assert strict == holding({"type": "array", "items": told}, required=["a"])


def test_an_optional_argument_is_required_and_may_be_null():
    choice = {"type": "string", "enum": ["x"]}
    nullable = {"anyOf": [choice, {"type": "null"}]}
    assert strict_schema(holding(choice)) == holding(nullable, required=["a"])


@pytest.mark.parametrize(
    "argument",
    [
        True,
        {},
        {"type": "object"},
        {"type": "array"},
        {"oneOf": [{"type": "string"}, {"type": "integer"}]},
        {"anyOf": [{"type": "string"}, {"type": "object", "additionalProperties": True}]},
    ],
)
def test_a_schema_that_would_lose_values_is_not_made_strict(argument):
    assert strict_schema(holding(argument)) is None
