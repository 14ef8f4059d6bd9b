import json

from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.datastructures import FormData

from gatecell.calls.views.changes import Changes
from gatecell.console import editing, patch, text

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


def test_long_output_keeps_both_ends_and_says_what_is_missing():
    shown = text.output(b"start" + b"." * 2**20 + b"<end>")
    assert shown.startswith("start")
    assert shown.endswith("&lt;end&gt;")
    assert "960KiB not shown" in shown


def test_content_cannot_pose_as_another_file_and_a_cut_is_told():
    start = (
        b"diff --git a/a b b/a b\nnew file mode 100755\n--- /dev/null\n+++ b/a b\n@@ -0,0 +1 @@\n"
    )
    [file] = patch.read(Changes(start + b"+diff --git a/x b/x\n+++ b/x\n", False)).files
    assert (file.path, file.notes, file.count("added")) == ("a b", ["new file mode 100755"], 2)
    assert patch.read(Changes(start + b"+line\n" * 3000, False)).cut
