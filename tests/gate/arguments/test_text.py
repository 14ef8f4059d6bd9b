import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatecell.gate.arguments import MAX_BYTES, MAX_DEPTH, canonical, parse
from gatecell.gate.arguments.text import MAX_ARGUMENT_VALUES
from gatecell.gate.refusal import Guardrail, Refusal
from gatecell.outcomes import Outcome


@pytest.mark.parametrize("text", ["", " \n", "{}", '"{}"'])
def test_empty_text_is_no_arguments(text):
    assert parse(text) == {}


def test_an_object_encoded_twice_is_decoded():
    assert parse(json.dumps(json.dumps({"a": "x\n"}))) == {"a": "x\n"}


def test_a_big_integer_reaches_the_tool_exactly():
    assert canonical(parse('{"n": 9007199254740993}')) == '{"n":9007199254740993}'


def test_arguments_are_sorted_but_the_keys_of_a_value_keep_their_order():
    assert canonical(parse('{"z": "é", "a": {"y": 1, "x": 2}}')) == '{"a":{"y":1,"x":2},"z":"é"}'


FAULTS = [
    ('{"a": 1, "a": 2}', "duplicate key, 'a'"),
    ('{"b": {"a": 1, "\\u0061": 2}}', "duplicate key, 'a'"),
    (json.dumps('{"a": 1, "a": 2}'), "duplicate key"),
    ('{"a": NaN}', "NaN"),
    ('{"a": -Infinity}', "Infinity"),
    ('{"a": 1e999}', "too large"),
    ('{"a": ' + "9" * 5000 + "}", "digits"),
    ('{"a": "\\ud800"}', "surrogate"),
    ('{"\\uDC00": 1}', "surrogate"),
    ('{"a": "\ud800"}', "surrogate"),
    ('{"a": "hel', "cut off"),
    ('{"a": [1, 2', "cut off"),
    ('{"a": ', "cut off"),
    ('{"a": 1} {"a": 2}', "Extra data at line 1 column 10"),
    ("{'a': 1}", "double quotes"),
    ("[1]", "JSON object"),
    ("null", "JSON object"),
    ('"text"', "JSON object"),
    ('{"a": "' + "é" * (MAX_BYTES // 2) + '"}', "4MiB"),
    ("[" * 1_000_000, "nested deeper than 32"),
    ('{"a":' * 33 + "1" + "}" * 33, "nested deeper than 32"),
    ("[[]," * 5000, "nested deeper than 32"),
    ('{"a": [' + "0," * MAX_ARGUMENT_VALUES + "0]}", "20,000 values"),
]


@pytest.mark.parametrize(("text", "cause"), FAULTS, ids=[cause for _, cause in FAULTS])
def test_bad_text_is_invalid_and_the_cause_is_named(text, cause):
    with pytest.raises(Refusal, match=cause) as caught:
        parse(text)
    assert (caught.value.outcome, caught.value.guardrail) == (Outcome.INVALID, Guardrail.SCHEMA)


def test_brackets_and_commas_in_strings_count_towards_no_limit():
    arguments = {"a": '\\"[{,' * (MAX_ARGUMENT_VALUES + 1), "b": "😀\\"}
    assert parse(json.dumps(arguments)) == arguments


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text('[]{}"\\,u', max_size=5), min_size=28, max_size=36))
def test_the_depth_limit_is_exact(keys):
    value = {}
    for key in keys:
        value = {key: value, key + "!": [key]} if value else {key: key}
    if len(keys) <= MAX_DEPTH:
        assert parse(json.dumps(value)) == value
    else:
        with pytest.raises(Refusal, match="nested deeper"):
            parse(json.dumps(value))
