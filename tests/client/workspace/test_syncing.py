import os
import shutil
import time

import pytest

from gatecell.client.workspace.syncing import Mirror
from gatecell.client.workspace.wire import Wire
from gatecell.errors import Disconnected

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
    (tmp_path / ".mcp.json").write_text(f'{{"Authorization": "Bearer gck_{"0a" * 32}"}}')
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
        assert sync().replaced == {}
    both = LINES.replace("1", "uno").replace("9", "nine")
    assert workspace.read("src/a.txt").decode() == both
    assert b"+nine" in workspace.diff()
    assert not workspace.apply(tmp_path).conflicts
    assert (tmp_path / "src/a.txt").read_text() == both
    assert sync().replaced == {}
    assert workspace.apply(tmp_path).steps == []

    shell("echo b > b.txt")
    (tmp_path / "c.txt").touch()
    sync()
    assert "b.txt" in paths(workspace)


def test_in_a_clash_the_local_edit_wins_and_the_other_is_kept(workspace, sync, shell, tmp_path):
    shell("echo run > b.txt")
    (tmp_path / "b.txt").write_text("person\n")
    [(path, before)] = sync().replaced.items()
    assert (path, sync().replaced) == ("b.txt", {})
    assert workspace.read("b.txt") == b"person\n"
    assert workspace.read("b.txt", snapshot=before) == b"run\n"


def test_an_edit_gets_into_a_folder_that_the_run_replaced(workspace, sync, shell, tmp_path):
    shell("rm -r src; touch src")
    (tmp_path / "src/a.txt").write_text("edited")
    sync()
    assert workspace.read("src/a.txt") == b"edited"


def before_the_merge(monkeypatch, happen):
    upload = Wire.upload

    def watched(*given, merged=False, **options):
        if merged:
            monkeypatch.undo()
            happen()
        return upload(*given, merged=merged, **options)

    monkeypatch.setattr(Wire, "upload", watched)


def test_a_sync_that_is_cut_off_loses_none_of_the_runs_work(
    workspace, sync, shell, tmp_path, monkeypatch
):
    def cut():
        raise Disconnected("cut")

    shell("sed -i s/9/nine/ src/a.txt")
    (tmp_path / "src/a.txt").write_text(LINES.replace("1", "one"))
    before_the_merge(monkeypatch, cut)
    with pytest.raises(Disconnected):
        sync()
    (tmp_path / "src/a.txt").write_text(LINES.replace("1", "uno"))
    assert workspace.sync(Mirror(tmp_path)).replaced == {}
    assert workspace.read("src/a.txt").decode() == LINES.replace("1", "uno").replace("9", "nine")


def test_a_call_that_the_merge_covers_is_reported(workspace, sync, shell, tmp_path, monkeypatch):
    shell("sed -i s/9/nine/ src/a.txt")
    (tmp_path / "src/a.txt").write_text(LINES.replace("1", "one"))
    before_the_merge(monkeypatch, lambda: shell("echo between > src/a.txt"))
    assert workspace.read("src/a.txt", snapshot=sync().replaced["src/a.txt"]) == b"between\n"


def test_a_file_that_takes_the_place_of_the_runs_folder_is_a_clash(sync, shell, tmp_path):
    shell("echo new > src/new.txt")
    shutil.rmtree(tmp_path / "src")
    (tmp_path / "src").touch()
    assert list(sync().replaced) == ["src"]


def test_what_the_person_undoes_after_an_apply_stays_undone(workspace, sync, shell, tmp_path):
    for command in ("echo first > b.txt", "echo second > b.txt; rm src/a.txt"):
        shell(command)
        workspace.apply(tmp_path)
        sync()
    shell("echo third > b.txt")
    (tmp_path / "b.txt").write_text("first\n")
    (tmp_path / "src/a.txt").write_text(LINES)
    assert list(sync().replaced) == ["b.txt"]
    assert workspace.apply(tmp_path).steps == []
