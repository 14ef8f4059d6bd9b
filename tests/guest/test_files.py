"""The guest sends what may have changed, and everything when it cannot know."""

import os

import pytest

from gatecell.guest import changes, loading, wire
from gatecell.guest.records import FILE, FOLDER, Reader, record


@pytest.fixture
def loader(tmp_path, monkeypatch):
    for module in (loading, changes):
        monkeypatch.setattr(module, "ROOT", os.fsencode(tmp_path) + b"/")
    loader = loading.Loader()
    files = b"".join(record(path, FILE | 0o644, 5, 1) + b"x" for path in (b"a", b"d/b", b"d/c"))
    for byte in record(b"d", FOLDER | 0o755) + files:
        loader.feed(bytes([byte]))
    loader.settle()
    yield loader
    os.close(loader.watch.fd)


def sent(loader):
    found = Reader().feed(b"".join(changes.stream(loader, wire.EVERYTHING)))
    return [item[0] for item in found if isinstance(item, tuple)]


def test_reading_sends_nothing(loader, tmp_path):
    assert (tmp_path / "d/b").read_bytes() == b"x"
    assert sent(loader) == []


def test_opening_for_writing_sends_that_file(loader, tmp_path):
    (tmp_path / "d/b").open("r+b").close()
    assert sent(loader) == [b"d/b"]


def test_a_write_through_a_name_that_is_gone_is_found(loader, tmp_path):
    (tmp_path / "new").mkdir()
    (tmp_path / "new/name").hardlink_to(tmp_path / "d/c")
    (tmp_path / "new/name").write_text("y")
    (tmp_path / "new/name").unlink()
    assert sent(loader) == [b"d/c", b"new"]


def test_everything_is_sent_once_events_were_lost(loader, tmp_path):
    with open("/proc/sys/fs/inotify/max_queued_events") as limit:
        for _ in range(int(limit.read())):
            os.chmod(tmp_path / "a", 0o644)
            os.chmod(tmp_path / "d/b", 0o644)
    assert sent(loader) == [b"a", b"d", b"d/b", b"d/c"]


@pytest.mark.parametrize("stream", [record(b"d", FOLDER, 0, 1), record(b"a", FILE, 0, 1), b"\0"])
def test_records_that_make_no_sense_are_malformed(stream):
    def read():
        reader = Reader()
        reader.feed(stream)
        reader.finish()

    with pytest.raises(wire.Malformed):
        read()
