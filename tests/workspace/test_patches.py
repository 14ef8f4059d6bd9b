"""`git apply` turns one snapshot's files into the other's."""

import os
import random
import stat
import subprocess

import pytest

from gatecell.config.workspaces import Workspaces
from gatecell.store.snapshots import WorkspaceRow
from gatecell.workspace.history import State
from gatecell.workspace.intake import Intake
from gatecell.workspace.packs import Packs
from gatecell.workspace.patches import patch
from gatecell.workspace.quotas import Quota
from gatecell.workspace.tree import EMPTY, Entry

LINES = [b"line %d\n" % n for n in range(12_000)]
NOISE = random.Random(0).randbytes(700_000)


def lay(folder, files):
    """Bytes make a file, a tuple of them an executable one, and text a link."""
    folder.mkdir()
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.symlink_to(content)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content[0])
            path.chmod(0o644 if isinstance(content, bytes) else 0o755)
    return folder


def tree_of(folder, packs, pack):
    intake = Intake(packs, pack, State(WorkspaceRow("", "")), Quota(Workspaces()), lambda _: None)
    for path in folder.rglob("*"):
        name, mode = os.fsencode(path.relative_to(folder)), path.lstat().st_mode
        if stat.S_ISLNK(mode):
            intake.add(name, Entry(mode, target=os.fsencode(path.readlink())))
        elif stat.S_ISREG(mode):
            intake.add(name, Entry(mode, size=path.stat().st_size))
            intake.write(path.read_bytes())
    return intake.draft(EMPTY.completed(intake.received, 0)).state.tree


def round_trip(tmp_path, before, after):
    packs, work = Packs(tmp_path / "packs"), lay(tmp_path / "before", before)
    old, new = tree_of(work, packs, 1), tree_of(lay(tmp_path / "after", after), packs, 2)
    text = b"".join(patch(packs, old, new, []))
    subprocess.run(
        ["git", "apply", "--whitespace=nowarn"], input=text, cwd=work, check=True, umask=0o22
    )
    applied = tree_of(work, packs, 3)
    assert {path: entry.substance for path, entry in applied.entries.items()} == {
        path: entry.substance for path, entry in new.entries.items()
    }
    return text


@pytest.mark.parametrize("swap", [False, True], ids=["forwards", "backwards"])
@pytest.mark.parametrize(
    "sides",
    [
        pytest.param(({}, {"d/new": b"a\n", "empty": b"", "bin": b"\0", "l": "x"}), id="new"),
        pytest.param(({"a": b"1\r\n2\r3"}, {"a": b"1\r\n2\r3\n"}), id="line ends"),
        pytest.param(({"a": b"", "b": b"1"}, {"a": b"1", "b": b"2"}), id="short"),
        pytest.param(({"a": b"1", "b": b"1"}, {"a": (b"1",), "b": (b"2",)}), id="modes"),
        pytest.param(({"a": b"1", "l": "x"}, {"a": "x", "l": "y"}), id="links"),
        pytest.param(({"a": b"1\n"}, {"a/b": b"1\n"}), id="file and folder"),
        pytest.param(({"a": b"text\n", "b": NOISE}, {"a": NOISE, "b": NOISE[1:]}), id="binary"),
        pytest.param(
            ({"a b": b"1"}, {"a b": b"2", 'é "\\\t\n\udcff': b"3", "c d": b""}), id="names"
        ),
        pytest.param(
            ({"a": b"".join(LINES)}, {"a": b"".join(LINES[:9] + LINES[:9:-1])}), id="long"
        ),
    ],
)
def test_git_applies_the_patch(tmp_path, sides, swap):
    round_trip(tmp_path, *(sides[::-1] if swap else sides))


def test_git_applies_random_edits(tmp_path):
    dice = random.Random(1)

    def text():
        return b"".join(dice.choices([b"a\n"] * 9 + [b"b\n", b"\n", b"c"], k=dice.randrange(40)))

    round_trip(tmp_path, *({str(n): text() for n in range(300)} for _ in range(2)))


def test_a_small_edit_of_a_long_file_is_a_small_patch(tmp_path):
    edited = [*LINES[:6000], b"new\n", *LINES[6001:]]
    text = round_trip(tmp_path, {"a": b"".join(LINES)}, {"a": b"".join(edited)})
    assert b"@@ -5998,7 +5998,7 @@\n" in text
    assert len(text) < 300
