import pytest


def test_a_written_file_is_read_back_whole_or_by_lines(call):
    assert call("write_file", path="a/b/é.txt", content="one\ntwo\nthree").ok
    assert call("read_file", path="/workspace/a/b/é.txt").stdout == "one\ntwo\nthree"
    assert call("read_file", path="a/b/é.txt", start_line=2, end_line=2).stdout == "two\n"
    assert "ends at line 3" in call("read_file", path="a/b/é.txt", start_line=4).stderr
    assert "is a folder" in call("read_file", path="a").stderr
    assert "does not exist" in call("read_file", path="b").stderr


def test_long_and_binary_files_get_a_useful_answer(call, workspace):
    for name, data in {"long": b"x\n" * 5000, "wide": b"x" * 10**6, "bin": b"\x89PNG\0"}.items():
        workspace.put(data, name)
    assert call("read_file", path="long").stdout.endswith("start_line=2001.]\n")
    assert "Line 1 is too long" in call("read_file", path="wide").stdout
    assert "not text (5 bytes" in call("read_file", path="bin").stderr


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8-sig", "\r\n"), ("latin-1", "\n"), ("utf-16", "\r\n")]
)
def test_an_edit_keeps_encoding_line_endings_and_mode(call, workspace, tmp_path, encoding, end):
    (tmp_path / "f").write_bytes("café\nold\nend\n".replace("\n", end).encode(encoding))
    (tmp_path / "f").chmod(0o750)
    workspace.put(tmp_path / "f")
    assert call("edit_file", path="f", old_text="é\nold", new_text="è\nnew\nmore").ok
    assert workspace.read("f") == "cafè\nnew\nmore\nend\n".replace("\n", end).encode(encoding)
    assert workspace.list()[0].mode == 0o750


def test_an_edit_that_is_not_exact_and_unique_changes_nothing_and_says_why(call, workspace):
    workspace.put(text := b"def f():\n\treturn 1\nx = 1\n", "f")
    assert "lines 2, 3" in call("edit_file", path="f", old_text="1", new_text="2").stderr
    missed = call("edit_file", path="f", old_text="    return 1", new_text="")
    assert "line 2:\n\treturn 1" in missed.stderr
    assert workspace.read("f") == text
    assert call("edit_file", path="f", old_text="1", new_text="2", replace_all=True).ok
    assert workspace.read("f") == text.replace(b"1", b"2")


def test_files_are_listed_and_searched_with_no_import_from_the_workspace(call):
    call(
        "run_shell",
        command="mkdir src .git; echo 'exit(9) # hit' | tee re.py .git/x; ln -s /etc out;"
        " (seq 100000; echo a HIT; echo; printf hit) > src/n.txt",
    )
    assert call("list_files").stdout == ".git/\nout -> /etc\nre.py\nsrc/\n"
    assert call("list_files", glob="*.{txt,md}").stdout == "src/n.txt\n"
    found = call("search_files", pattern="hit$", ignore_case=True).stdout
    assert found == "re.py:1:exit(9) # hit\nsrc/n.txt:100001:a HIT\nsrc/n.txt:100003:hit\n"
    assert call("search_files", pattern="root").stdout == "[No line matches.]\n"
    assert "not a regular expression" in call("search_files", pattern="t(9").stderr
    assert call("search_files", pattern="t(9", literal=True).stdout.startswith("re.py:1:")
    assert call("list_files", glob="[a").outcome == "invalid"


def test_a_name_error_says_what_persists(call):
    assert "variables and imports do not" in call("run_python", code="df").stderr
    assert "persist" not in call("run_python", code="1 / 0").stderr


def test_figures_come_back_as_png_once_each(call):
    draw = "import matplotlib.pyplot as plt; plt.plot([1]); plt.show()"
    more = "; plt.plot([2]); plt.savefig('own.png'); plt.show(); plt.plot([3])"
    made = call("plot", code=draw + more).artifacts
    assert sorted(a.path for a in made) == ["figure-1.png", "figure-2.png", "own.png"]
    assert all(a.content.startswith(b"\x89PNG") for a in made)
    made = call("plot_shell", command=f"python -c '{draw}'").artifacts
    assert [a.path for a in made] == ["figure-3.png"]
