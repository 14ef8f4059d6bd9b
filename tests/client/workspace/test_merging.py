from hypothesis import given, settings
from hypothesis import strategies as st

from gatecell.client.workspace.merging import merge

texts = st.lists(st.sampled_from([b"a\n", b"b\n", b"\r\n", b"c"]), max_size=12).map(b"".join)


@settings(derandomize=True, deadline=None)
@given(texts, texts)
def test_a_change_on_one_side_or_the_same_on_both_is_taken_whole(base, new):
    assert merge(base, base, new) == merge(base, new, base) == merge(base, new, new) == (new, 0)


@settings(derandomize=True, deadline=None)
@given(texts, texts)
def test_changes_far_apart_are_both_kept(top, bottom):
    base = b"".join(b"%d\n" % number for number in range(5))
    assert merge(base, top + base, base + bottom) == (top + base + bottom, 0)
