"""Whatever a cell sends, paths that its caller may not write stay as they are."""

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from gatecell.config.workspaces import Paths
from gatecell.errors import BadRequest
from gatecell.workspace.access import Access
from gatecell.workspace.tree import EMPTY, FILE, FOLDER, LINK, Entry, Tree, declared, parents

paths = st.lists(st.sampled_from([b"a", b"b", b"c"]), min_size=1, max_size=3).map(b"/".join)
entries = st.sampled_from([Entry(FILE, size=1), Entry(FOLDER, 1), Entry(LINK, target=b"a"), None])
changes = st.dictionaries(paths, entries, max_size=4)
globs = st.lists(st.sampled_from(["a", "/b", "a/*", "c/**", "*/b/c"]), max_size=2)


def completed(tree, wanted):
    try:
        return tree.completed(wanted, 0)
    except BadRequest:
        assume(False)


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(changes, changes, globs, globs, globs)
def test_only_writable_paths_change_and_the_tree_stays_sound(start, sent, hidden, allow, deny):
    access = Access(Paths(read={"deny": hidden}, write={"allow": allow or ["**"], "deny": deny}))
    tree = EMPTY.after(completed(EMPTY, start))
    kept, _ = access.sift(tree, completed(tree, sent))
    after = tree.after(kept)
    assert after == Tree.of(after.entries)
    for path in after.entries:
        assert all(after.entries[parent].is_folder for parent in parents(path))
    for path, new in kept.items():
        assert access.writable(path) or (path not in tree.entries and new.is_folder)


def test_a_view_holds_readable_paths_and_the_way_to_them():
    access = Access(Paths(read={"allow": ["*.py"], "deny": ["private"]}))
    tree = declared(["src/a.py", "src/a.txt", "docs/", "private/b.py"])
    assert sorted(access.view(tree).entries) == [b"src", b"src/a.py"]


def test_git_is_hidden_with_any_file_of_its_folder_unless_it_is_named():
    tree = declared(["a/.git/objects/1", "a/.env", "ab/.git/objects/1"])
    access = Access(Paths(read={"deny": [".env"]}))
    assert [path for path in sorted(access.view(tree).entries) if path.endswith(b".git")] == [
        b"ab/.git"
    ]
    assert access.sift(tree, tree.completed({b"a": None}, 0)) == ({}, [b"a"])
    named = Access(Paths(read={"allow": ["**", ".git"], "deny": [".env"]}))
    assert b"a/.git/objects/1" in named.view(tree).entries
