import pytest

from gatecell.globs import BadGlob, Globs, relative


@pytest.mark.parametrize(
    ("glob", "permitted", "refused"),
    [
        ("**", [".", "a", "a/.b/c", "/workspace/a", "a\nb"], ["..", "/etc/a", "/workspace2/a"]),
        ("*.md", ["a.md", "docs/a.md", ".md"], ["a.mdx", "a.md/run.py", "."]),
        ("/*.md", ["a.md"], ["docs/a.md"]),
        ("src/**", ["src", "src/a/b"], ["src2/a", "x/src/a", "src/../a"]),
        ("/workspace/src", ["src", "src/a"], ["x/src"]),
        ("./src/", ["src/a"], ["x/src/a"]),
        ("docs/*", ["docs/a"], ["docs/a/b"]),
        ("a/**/z", ["a/z", "a/b/c/z"], ["a/bz"]),
        ("*.{py,md}", ["a.py", "a.md"], ["a.c"]),
        ("v[0-9]?", ["v1é"], ["vx1", "v1", "v1/"]),
        ("a[!x]b", ["ayb"], ["axb", "a/b"]),
        (r"\[id\]+.ts", ["[id]+.ts"], ["i.ts"]),
    ],
)
def test_an_allowed_glob_permits_what_it_spells(glob, permitted, refused):
    assert [path for path in permitted + refused if Globs([glob]).permits(path)] == permitted


@pytest.mark.parametrize("glob", [".git", ".git/", "**/.git/**", ".g*", "a/.git"])
def test_a_denied_folder_covers_what_is_in_it(glob):
    globs = Globs(deny=[glob])
    assert not any(map(globs.permits, ["a/.git", "a/.git/x\n/y", "a/b/../.git//config"]))
    assert globs.permits("a/git")


def test_no_allowed_glob_permits_nothing():
    assert not Globs([]).permits("a")


def test_a_glob_with_many_stars_is_matched_without_backtracking():
    assert not Globs(["**/a/" * 20 + "*a" * 20 + "b"]).permits("a/" * 1000 + "a" * 2000)


@pytest.mark.parametrize("glob", ["", "!a", "../a", "a//b", "[a", "{a", "[z-a]", "{a/b,c}"])
def test_a_glob_that_cannot_work_is_an_error(glob):
    with pytest.raises(BadGlob):
        Globs(deny=[glob])


@pytest.mark.parametrize(
    ("path", "canonical"),
    [("", "."), ("a//b/./c/", "a/b/c"), ("/workspace", "."), ("/workspace/..", None), ("/", None)],
)
def test_a_path_is_made_relative_to_the_workspace(path, canonical):
    assert relative(path) == canonical
