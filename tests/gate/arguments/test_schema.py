import copy
import json
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from gatecell.config.base import Mistake
from gatecell.gate.arguments import Schema, canonical
from gatecell.gate.refusal import Refusal
from gatecell.outcomes import Outcome

INTEGER, STRING, NULL = {"type": "integer"}, {"type": "string"}, {"type": "null"}
INTEGERS = {"type": "array", "items": INTEGER}
POINT = {"type": "object", "properties": {"x": INTEGER, "y": INTEGER | {"default": 0}}}


def one(schema, **options):
    return Schema({"type": "object", "properties": {"a": schema}}, **options)


def refusal(schema, arguments):
    with pytest.raises(Refusal) as caught:
        schema.check(arguments)
    assert caught.value.outcome is Outcome.INVALID
    return str(caught.value)


@pytest.mark.parametrize(
    ("schema", "sent", "seen"),
    [
        (INTEGERS, "[1,2]", [1, 2]),
        (INTEGERS, '["1", 2.0]', [1, 2]),
        (INTEGER, "3", 3),
        (INTEGER, 3.0, 3),
        (INTEGER, "9007199254740993", 9007199254740993),
        ({"type": "number"}, "2.5", 2.5),
        ({"type": "boolean"}, "false", False),
        ({"type": "boolean"}, "True", True),
        (STRING, "[1,2]", "[1,2]"),
        (STRING, "null", "null"),
        ({}, "3", "3"),
        ({"enum": [1, 2]}, "2", 2),
        ({"type": ["integer", "string"]}, "3", "3"),
        ({"type": ["integer", "null"]}, None, None),
        (INTEGER | {"nullable": True}, None, None),
        ({"anyOf": [INTEGER, STRING]}, "3", "3"),
        ({"anyOf": [{"const": "all"}, INTEGER]}, "3", 3),
        ({"anyOf": [INTEGERS, NULL]}, '["3"]', [3]),
        ({"allOf": [POINT]}, '{"x": "1"}', {"x": 1, "y": 0}),
        (POINT, {"x": None, "y": None}, {"y": 0}),
        ({"type": "object", "additionalProperties": INTEGER}, {"k": "1"}, {"k": 1}),
        ({"patternProperties": {"^n": INTEGER}}, {"n1": "1", "s": "1"}, {"n1": 1, "s": "1"}),
        ({"type": "array", "items": [INTEGER, STRING]}, ["1", "1"], [1, "1"]),
    ],
)
def test_values_are_decoded_as_their_schema_says(schema, sent, seen):
    assert canonical(one(schema).check({"a": sent})) == canonical({"a": seen})


def test_null_for_an_optional_argument_is_as_if_left_out():
    assert one(INTEGER).check({"a": None}) == {}
    assert one(INTEGER | {"default": 5}).check({"a": None}) == {"a": 5}
    assert one(INTEGER | {"default": None}).check({}) == {}


def test_a_default_is_not_shared_between_calls():
    schema = one(INTEGERS | {"default": [1]})
    schema.check({})["a"].append(2)
    assert schema.check({}) == {"a": [1]}


@pytest.mark.parametrize(
    ("schema", "sent", "message"),
    [
        (INTEGER, "three", "Argument 'a' must be of type integer."),
        (INTEGER, 3.5, "Argument 'a' must be of type integer."),
        (INTEGER, True, "Argument 'a' must be of type integer."),
        (INTEGER, 9007199254740993.0, "integer in 'a' is too large to be exact"),
        ({"type": "number"}, "NaN", "must be of type number"),
        (STRING, 3, "must be of type string"),
        (INTEGERS, "[1,", "must be of type array of integer"),
        (INTEGERS, [1, "x"], "Argument 'a[1]' must be of type integer."),
        (INTEGERS, ["x"] * 50_000, "Argument 'a[0]' must be of type integer."),
        ({"anyOf": [INTEGERS, NULL]}, ["x"] * 50_000, "Argument 'a' must fit {"),
        ({"type": "array"}, "[" * 32 + "]" * 32, "must be of type array"),
        (INTEGER | {"maximum": 2**53}, 2**53 + 1, "must be at most 9007199254740992"),
        (INTEGER | {"minimum": 1, "exclusiveMinimum": True}, 1, "must be greater than 1"),
        ({"enum": ["x", "y"]}, "z", 'must be one of ["x","y"]'),
        (STRING | {"format": "date"}, "2024-02-30", 'must have the format "date"'),
        (STRING | {"pattern": "^(a+)+$"}, "a" * 9999 + "!", "must match the pattern"),
        (STRING | {"pattern": "^a$"}, "a\n", "must match the pattern"),
        ({"anyOf": [INTEGER, NULL]}, "x", "must be of type integer or null"),
        ({"anyOf": [POINT, NULL]}, {"x": "no"}, "Argument 'a.x' must be of type integer."),
        ({"anyOf": [POINT, NULL]}, {"z": 1}, "'a' has the undeclared member 'z'. Declared: x, y."),
        ({"items": POINT}, [{"z": 1}], "'a[0]' has the undeclared member 'z'"),
        (POINT | {"required": ["x"]}, {}, "Argument 'a.x' is required (integer)."),
        (POINT, '{"x": 1, "x": 2}', "must be of type object"),
        ({"propertyNames": {"maxLength": 1}}, {"long": 1}, "must have only keys that fit"),
        (False, 1, "Argument 'a' is not allowed"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_names_the_argument_and_the_expected_form(schema, sent, message):
    assert message in refusal(one(schema), {"a": sent})


def test_undeclared_arguments_are_refused_unless_the_schema_opens_itself():
    assert refusal(one(INTEGER), {"b": None}) == "Undeclared argument 'b'. Declared: a."
    assert refusal(Schema({}), {"b": 1}) == "Undeclared argument 'b'. Declared: none."
    assert Schema({"additionalProperties": True}).check({"b": 1}) == {"b": 1}
    assert one({"type": "object"}).check({"a": {"b": 1}}) == {"a": {"b": 1}}


def test_a_root_with_branches_is_published_flat_and_checked_in_full():
    schema = Schema(
        {
            "allOf": [{"properties": {"id": INTEGER}, "required": ["id"]}],
            "oneOf": [
                {"properties": {"name": STRING}, "required": ["name"]},
                {"properties": {"count": INTEGER}, "required": ["count"]},
            ],
        }
    )
    assert schema.published == {
        "type": "object",
        "properties": {"id": INTEGER, "name": STRING, "count": INTEGER},
        "required": ["id"],
        "additionalProperties": False,
    }
    assert schema.check({"id": "1", "count": "2"}) == {"id": 1, "count": 2}
    assert "'other'" in refusal(schema, {"id": 1, "count": 2, "other": 3})
    assert "'count'" in refusal(schema, {"id": 1, "name": "n", "count": "unchecked"})


def test_closing_objects_does_not_switch_off_a_condition():
    schema = Schema(
        {
            "properties": {"at": POINT, "why": STRING},
            "if": {"properties": {"at": {"properties": {"x": {"const": 1}}}}},
            "then": {"required": ["why"], "properties": {"at": {"properties": {"x": INTEGER}}}},
        }
    )
    assert "'why' is required" in refusal(schema, {"at": {"x": 1, "y": 2}})
    assert schema.check({"at": {"x": 1}, "why": ""}) == {"at": {"x": 1, "y": 0}, "why": ""}


@pytest.mark.parametrize(
    ("schema", "sent"),
    [
        (INTEGER, "hunter2"),
        (POINT, {"hunter2": 1}),
        ({"additionalProperties": INTEGER}, {"hunter2": "hunter2"}),
        ({"additionalProperties": POINT | {"required": ["x"]}}, {"hunter2": {}}),
        ({"propertyNames": {"maxLength": 1}}, {"hunter2": 1}),
    ],
)
def test_a_sensitive_value_is_never_quoted(schema, sent):
    assert "hunter2" not in refusal(one(schema, sensitive=["a"]), {"a": sent})


def test_a_message_is_short_and_printable():
    message = refusal(one(INTEGER), {f"\x1b\u202e{n}" * 500: 1 for n in range(50)})
    assert len(message) <= 1000
    assert message.isprintable()


@pytest.mark.parametrize(
    ("schema", "problem", "place"),
    [
        ({"$ref": "https://example.com/s.json"}, "point into this schema", ("$ref",)),
        ({"$ref": "file:///s.json"}, "point into this schema", ("$ref",)),
        ({"$ref": "#/$defs/missing"}, "names no schema", ("$ref",)),
        ({"type": "str"}, "not a type", ("type",)),
        ({"maximun": 3}, "write 'maximum'", ("maximun",)),
        ({"required": True}, "beside `properties`", ("required",)),
        ("string", "expected a schema", ()),
        (INTEGERS | {"maxLength": 2}, "use minItems or maxItems", ("maxLength",)),
        (STRING | {"maximum": 2}, "limits only the type number", ("maximum",)),
        ({"pattern": "^(?!a)b|c"}, "look-around", ("pattern",)),
        ({"pattern": "(?=a)"}, "look-around", ("pattern",)),
        (INTEGER | {"default": "x"}, "does not fit", ("default",)),
    ],
)
def test_a_bad_schema_is_a_mistake_at_its_place(schema, problem, place):
    with pytest.raises(Mistake, match=problem) as caught:
        one(schema)
    assert caught.value.place == ("properties", "a", *place)


def test_recursion_and_runaway_references_are_mistakes():
    with pytest.raises(Mistake, match="recursive"):
        one({"items": {"$ref": "#"}})
    doubling = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(40)}
    with pytest.raises(Mistake, match="simplify"):
        Schema({"$ref": "#/$defs/0", "$defs": doubling | {"40": {}}})


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = 9


class Dog(BaseModel):
    kind: Literal["dog"]
    tricks: list[int] | None = None


class Home(BaseModel):
    pets: list[Cat | Dog]
    rooms: dict[str, float] = {}
    name: str | None = None


HOME = Schema(Home.model_json_schema())


def test_a_generated_schema_is_published_without_references():
    assert "$ref" not in json.dumps(HOME.published)
    assert "$defs" not in HOME.published
    assert "'pets[0].lives' must be" in refusal(HOME, {"pets": [{"kind": "cat", "lives": "x"}]})


def garbled(value, random):
    if isinstance(value, dict):
        value = {key: garbled(member, random) for key, member in value.items()}
    elif isinstance(value, list):
        value = [garbled(item, random) for item in value]
    elif not isinstance(value, int):
        return value
    return json.dumps(value) if random.random() < 0.5 else value


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.builds(Home, pets=st.lists(st.builds(Cat, lives=...) | st.builds(Dog, tricks=...))),
    st.randoms(),
)
def test_values_encoded_at_any_depth_come_out_the_same_and_stay_so(home, random):
    sent = {key: garbled(value, random) for key, value in home.model_dump().items()}
    before = copy.deepcopy(sent)
    checked = HOME.check(sent)
    assert checked == home.model_dump()
    assert canonical(HOME.check(checked)) == canonical(checked)
    assert sent == before


@pytest.mark.parametrize("schema", [{"a": STRING}, {"properties": {"b": {}}, "required": ["a"]}])
def test_an_argument_outside_properties_is_a_mistake(schema):
    with pytest.raises(Mistake, match="under `properties`"):
        Schema(schema)


def test_a_pattern_may_start_by_ruling_text_out_as_zod_does_for_an_address():
    schema = one(STRING | {"pattern": r"^(?!\.)(?!.*\.\.)[\w.]+@(?:a|b)\.test$"})
    assert schema.check({"a": "x.y@b.test"})
    for address in (".x@a.test", "x..y@a.test", "x@c.test"):
        assert "pattern" in refusal(schema, {"a": address})


@pytest.mark.parametrize(
    ("schema", "value", "message"),
    [
        ({"anyOf": [{"not": {}}, STRING]}, 1, "must be of type string"),
        (STRING | {"format": "date-time"}, "2027-01-31T09:30:00", "like 2027-01-31T09:30:00Z"),
        (
            {"oneOf": [{"properties": {"kind": {"const": kind}}} for kind in "xy"]},
            {"kind": "z"},
            """'kind' set to one of ["x","y"]""",
        ),
    ],
)
def test_a_refusal_under_a_generated_schema_says_what_to_send(schema, value, message):
    assert message in refusal(one(schema), {"a": value})


def test_members_sent_as_text_share_one_bound_on_work():
    schema, row = one({"type": "array", "items": INTEGERS}), json.dumps([1] * 10_000)
    assert schema.check({"a": [row]}) == {"a": [[1] * 10_000]}
    assert "too much work" in refusal(schema, {"a": [row] * 10})
