import posixpath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatecell.config.base import Mistake
from tests.gate.validators.checking import Checked

SOURCES = Checked(path={"allow": ["src/**"], "deny": [".env"]})


@pytest.mark.parametrize("path", ["src/a", "./src//a/", "/workspace/src/a", "x/../src/a"])
def test_the_tool_gets_the_canonical_path(path):
    assert SOURCES.passed(path) == "src/a"


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("../a", "outside the workspace"),
        ("/etc/hosts", "outside the workspace"),
        ("./~/a", "outside the workspace"),
        ("src\\..\\a", "backslash"),
        ("src/a\n", "control character"),
        ("src/../a", "not allowed: 'a'. Allowed: src/**. Denied: .env."),
        ("src/.env/.", "not allowed"),
    ],
)
def test_other_paths_are_refused(path, message):
    assert message in SOURCES.refused(path)


def test_a_bad_glob_is_a_mistake_at_its_place():
    with pytest.raises(Mistake) as caught:
        Checked(path={"deny": ["a", "[b"]})
    assert caught.value.place == ("a", "path", "deny", 1)


NAMES = st.sampled_from(["src", "src", "..", ".", "", ".env", "a", "workspace", "...", "é"])


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.sampled_from(["", "src/", "/workspace/", "/"]), st.lists(NAMES, max_size=6))
def test_a_path_that_passes_is_the_one_meant_and_is_allowed(start, names):
    path = start + "/".join(names)
    meant = posixpath.normpath(posixpath.join("/workspace", path)).strip("/").split("/")
    allowed = meant[:2] == ["workspace", "src"] and ".env" not in meant
    passed = SOURCES.passed_or_none(path)
    if passed is not None or ".." not in names:
        assert passed == ("/".join(meant[1:]) if allowed else None)
