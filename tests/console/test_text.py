import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.datastructures import FormData

from gatecell.console import editing, text
from gatecell.errors import BadRequest

VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.dictionaries(st.text(), VALUES, max_size=4))
def test_fields_hide_nothing_and_untouched_give_the_same_arguments(arguments):
    fields = editing.fields_for(json.dumps(arguments))
    assert all(text.is_plain(field.name + field.value) for field in fields)
    sent = [pair for f in fields for pair in (("name", f.name), ("value", f.value))]
    sent += [("json", field.name) for field in fields if field.is_json]
    assert json.loads(editing.arguments_of(editing.fields_in(FormData(sent)), "")) == arguments


def test_an_argument_can_be_left_out_or_added():
    fields = [editing.Field('"a"', "1", True, omitted=True), editing.Field('"b"', "1", False)]
    assert json.loads(editing.arguments_of(fields, '{"c": [2]}')) == {"b": "1", "c": [2]}


@pytest.mark.parametrize("typed", ['{"to": "mine", "cc": 1, "to": "theirs"}', "1e999", "NaN"])
def test_an_edit_that_could_run_as_something_else_is_refused(typed):
    with pytest.raises(BadRequest, match="'mail' cannot be read"):
        editing.arguments_of([editing.Field('"mail"', typed, True)], "")


def test_a_big_integer_is_shown_and_sent_back_digit_for_digit():
    given = f'{{"id":{10**99 + 1}}}'
    assert text.arguments(given)[0].text == str(10**99 + 1)
    assert editing.arguments_of(editing.fields_for(given), "") == given


def test_a_hidden_character_is_marked_inside_a_list_too():
    [argument] = text.arguments(json.dumps({"to": ["a\u200b"]}))
    assert r"a<mark>\u200b</mark>" in text.marked(argument.text)


def test_letters_that_pass_for_latin_are_marked_only_among_it():
    assert text.marked("ex\u0430mple") == 'ex<u title="Not Latin">\u0430</u>mple'
    assert text.marked("\u0435xample") == '<u title="Not Latin">\u0435</u>xample'
    assert "<" not in text.marked("caf\u00e9 \u043c\u0438\u0440, ok")


def test_long_output_keeps_both_ends_and_says_what_is_missing():
    shown = text.output(b"start" + b"." * 2**20 + b"<end>")
    assert shown.startswith("start")
    assert shown.endswith("&lt;end&gt;")
    assert "960KiB not shown" in shown
