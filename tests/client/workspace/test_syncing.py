import os
import shutil
import time

import pytest

from gatecell.client.workspace.syncing import Mirror

LINES = "".join(f"{number}\n" for number in range(1, 10))


@pytest.fixture
def sync(workspace, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/a.txt").write_text(LINES)
    (tmp_path / "b.txt").write_text("b\n")
    mirror = Mirror(tmp_path)
    workspace.sync(mirror)
    return lambda: workspace.sync(mirror)


def paths(workspace):
    return [file.path for file in workspace.list()]


def test_only_edits_are_sent_and_never_secrets(workspace, sync, tmp_path):
    assert sync().paths == 0
    (tmp_path / "b.txt").write_text("c\n")
    (tmp_path / ".env").write_text("TOKEN=1")
    assert sync().paths == 1
    assert workspace.sync(Mirror(tmp_path)).paths == 0
    assert paths(workspace) == ["b.txt", "src", "src/a.txt"]
    assert len(workspace.log()) == 2


def test_edits_to_a_settled_folder_are_seen_though_size_and_time_stay(workspace, sync, tmp_path):
    time.sleep(1.1)
    sync()
    before = (tmp_path / "b.txt").stat()
    (tmp_path / "b.txt").write_text("c\n")
    os.utime(tmp_path / "b.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    sync()
    assert workspace.read("b.txt") == b"c\n"


def test_what_is_removed_here_goes_unless_the_run_worked_on_it(workspace, sync, shell, tmp_path):
    shell("echo new > src/new.txt; echo more >> b.txt")
    shutil.rmtree(tmp_path / "src")
    (tmp_path / "b.txt").unlink()
    sync()
    assert paths(workspace) == ["b.txt", "src", "src/new.txt"]


def test_edits_on_both_sides_are_merged_and_still_applied(workspace, sync, shell, tmp_path):
    shell("sed -i s/9/nine/ src/a.txt; rm b.txt")
    for word in ("one", "uno"):
        (tmp_path / "src/a.txt").write_text(LINES.replace("1", word))
        assert sync().replaced == []
    both = LINES.replace("1", "uno").replace("9", "nine")
    assert workspace.read("src/a.txt").decode() == both
    assert b"+nine" in workspace.diff()
    assert not workspace.apply(tmp_path).conflicts
    assert (tmp_path / "src/a.txt").read_text() == both
    assert sync().replaced == []
    assert workspace.apply(tmp_path).steps == []

    shell("echo b > b.txt")
    (tmp_path / "c.txt").touch()
    sync()
    assert "b.txt" in paths(workspace)


def test_in_a_clash_the_local_edit_wins_and_the_other_is_kept(workspace, sync, shell, tmp_path):
    shell("echo run > b.txt")
    (tmp_path / "b.txt").write_text("person\n")
    synced = sync()
    assert synced.replaced == ["b.txt"]
    assert workspace.read("b.txt") == b"person\n"
    assert workspace.read("b.txt", snapshot=synced.snapshot_before) == b"run\n"


def test_an_edit_gets_into_a_folder_that_the_run_replaced(workspace, sync, shell, tmp_path):
    shell("rm -r src; touch src")
    (tmp_path / "src/a.txt").write_text("edited")
    sync()
    assert workspace.read("src/a.txt") == b"edited"
