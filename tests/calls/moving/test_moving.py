"""Backups, restores and migrations between every kind of store, and what each refuses."""

import errno
import hashlib
import os
import shutil
import sqlite3
import subprocess
from contextlib import ExitStack, closing

import pytest

from gatecell.calls.moving import backups
from gatecell.calls.moving.migration import migrate
from gatecell.config.store import StoreSettings
from gatecell.credentials import checkpoints, keys
from gatecell.errors import Conflict, GatecellError, Unavailable
from gatecell.store import copying, folder, snapshots
from gatecell.store.audit import chain, reading, verification
from gatecell.workspace.blobs import file_name
from gatecell.workspace.packs import Packs
from tests.services.postgres import _PROGRAMS, store_section
from tests.services.s3 import client_for, objects_in
from tests.workspace.places import Place, only

FILES = {b"a": b"second", b"b": b"kept", b"empty": b""}


@pytest.fixture
def new(request, tmp_path_factory):
    """Makes places with a database and a bucket of their own."""
    with ExitStack() as cleanup:
        yield lambda kind: Place(kind, tmp_path_factory.mktemp("new"), request, cleanup)


async def fill(place):
    def sign(tx):
        keys.create(tx, keys.Principal("agent", keys.Role.CALLER), None)
        chain.append(tx, chain.Kind.RUN, chain.About("agent", tool="odd\0\uffff"), "opened")
        checkpoints.sign(tx)
        return checkpoints.public_keys(tx)

    site = place.open()
    await site.put({b"a": b"first", b"b": b"kept"})
    await site.put({b"a": b"second", b"empty": b""})
    await site.put({b"other": b"run"}, run="s")
    return site, await site.store.write(sign)


async def assert_whole(place, signing_keys):
    site = place.open()
    await site.check()
    await site.collect(idle=60)
    assert await site.files() == FILES
    first = await site.history.at(await site.history.load("agent", "r"), 1)
    assert list(site.packs.read(first.tree.entries[b"a"])) == [b"first"]
    await site.put({b"c": b"later"})
    assert await place.open().files() == FILES | {b"c": b"later"}
    await site.store.write(checkpoints.sign)
    assert await site.store.read(checkpoints.public_keys) == signing_keys
    report = verification.verify(reading.records(site.store), signing_keys)
    assert (report.faults, report.unsigned) == ([], 0)


def settings(place):
    return StoreSettings.model_validate(place.section)


def run_program(name, *words, **options):
    command = [_PROGRAMS / name, *words]
    return subprocess.run(command, check=True, capture_output=True, **options).stdout


def contents(state):
    """SQLite and a server's lock make files of their own, which hold nothing."""
    files = (path for path in state.rglob("*") if path.is_file() and path.stat().st_size)
    return {p: hashlib.sha256(p.read_bytes()).digest() for p in files if p.suffix != ".db-shm"}


@pytest.mark.parametrize("kind", ["folder", "shared"])
async def test_a_backup_restores_to_any_kind_of_store(place, new, kind, tmp_path):
    site, signing_keys = await fill(place)
    made = await backups.back_up(place.folder, settings(place), tmp_path / "backup")
    await site.put({b"a": b"after the backup"})
    target = new(kind)
    restored = await backups.restore(tmp_path / "backup", target.folder, settings(target))
    assert (made.faults, restored.faults, restored.stopped) == ([], [], ["agent"])
    assert made.content.files == restored.content.files == 4
    await assert_whole(target, signing_keys)
    with pytest.raises(Conflict, match="not empty"):
        await backups.restore(tmp_path / "backup", target.folder, settings(target))
    with pytest.raises(Conflict, match="not empty"):
        await backups.back_up(place.folder, settings(place), tmp_path / "backup")
    assert not any(path.stat().st_mode & 0o077 for path in (tmp_path / "backup").iterdir())


@only("shared")
async def test_a_dump_and_a_copy_of_the_objects_restore_in_place(place, new):
    site, signing_keys = await fill(place)
    target = new("shared")
    source_url, target_url = ((each.folder / "postgres").read_text() for each in (place, target))
    async with site.turns.take("agent", "r"):  # The dump has a place that nobody will leave.
        dump = run_program("pg_dump", "--format=custom", source_url)
    await site.put({b"a": b"after the dump"})
    run_program("pg_restore", "--dbname", target_url, input=dump)
    target.section["key"] = place.section["key"]
    early = await backups.restore_in_place(target.folder, settings(target))
    assert (len(early.faults), early.stopped) == (2, ["agent"])
    for name in objects_in(place.bucket):
        client_for(target.bucket).put(name, client_for(place.bucket).get(name).bytes())
    assert (await backups.restore_in_place(target.folder, settings(target))).faults == []
    await assert_whole(target, signing_keys)


@only("bucket")
async def test_a_restore_keeps_out_of_a_prefix_that_is_in_use(place, tmp_path):
    site, _ = await fill(place)
    await site.check()
    await backups.back_up(place.folder, settings(place), tmp_path / "backup")
    with pytest.raises(Conflict, match="another `prefix`"):
        await backups.restore(tmp_path / "backup", tmp_path / "state", settings(place))


@only("folder")
async def test_a_workspace_that_expires_during_a_backup_is_no_fault(place, tmp_path, monkeypatch):
    site, _ = await fill(place)
    carry = backups.carry

    async def late(*arguments):
        await site.store.write(lambda tx: snapshots.drop(tx, "agent", "s"))
        await site.collect(idle=60)
        return await carry(*arguments)

    monkeypatch.setattr(backups, "carry", late)
    made = await backups.back_up(place.folder, settings(place), tmp_path / "backup")
    assert (made.faults, made.content.files) == ([], 3)


@only("folder")
async def test_damage_to_a_backup_is_found(place, new, tmp_path):
    await fill(place)
    await backups.back_up(place.folder, settings(place), backup := tmp_path / "backup")
    (pack,) = (path for path in backup.glob("packs/*") if path.read_bytes() == b"run")
    pack.write_bytes(b"rot")
    target = new("folder")
    restored = await backups.restore(backup, target.folder, settings(target))
    assert restored.faults == ["Files of the run 's' of 'agent' are missing or damaged: 'other'."]
    assert (await target.open().files(), await target.open().files("s")) == (FILES, {})
    with (backup / "rows.db").open("ab") as rows:
        rows.write(b"!")
    with pytest.raises(GatecellError, match="damaged"):
        await backups.restore(backup, tmp_path / "state", StoreSettings())
    (backup / "backup.json").unlink()
    with pytest.raises(GatecellError, match="no whole backup"):
        await backups.restore(backup, tmp_path / "state", StoreSettings())
    assert not (tmp_path / "state").exists()


@only("folder")
async def test_a_migration_that_failed_can_be_run_again(place, new, monkeypatch):
    _, signing_keys = await fill(place)
    before, target, copy_rows = contents(place.folder), new("shared"), copying.copy_rows

    def cut_off(*arguments):
        copy_rows(*arguments)
        raise Unavailable("the connection broke", 1)

    with monkeypatch.context() as patch, pytest.raises(Unavailable):  # noqa: PT012
        patch.setattr(copying, "copy_rows", cut_off)
        await migrate(place.folder, settings(target))
    moved = await migrate(place.folder, settings(target))
    assert (moved.rows["snapshots"], moved.rows["keys"], moved.content.files) == (3, 1, 4)
    assert contents(place.folder).items() > before.items()
    with pytest.raises(GatecellError, match="PostgreSQL"):
        place.open()
    await assert_whole(target, signing_keys)
    for again in (target, new("shared")):
        with pytest.raises(Conflict, match="moved already"):
            await migrate(place.folder, settings(again))


@only("bucket")
async def test_content_that_is_in_the_bucket_already_stays(place, new, database):
    site, signing_keys = await fill(place)
    await site.check()
    target = new("folder")
    target.section, packs = store_section(target.folder, database, place.bucket), place.packs()
    await migrate(place.folder, settings(target))
    assert place.packs() == packs
    await assert_whole(target, signing_keys)


@only("folder")
async def test_a_migration_moves_a_damaged_source_and_names_its_faults(place, new):
    site, signing_keys = await fill(place)
    target = new("shared")
    with folder.sole_server(place.folder), pytest.raises(Conflict, match="Stop it first"):
        await migrate(place.folder, settings(target))
    Packs(place.folder / "workspaces").remove([(await site.history.load("agent", "s")).row.pack])
    with closing(sqlite3.connect(place.folder / folder.DATABASE)) as database, database:
        database.execute("UPDATE audit SET outcome = 'edited' WHERE seq = 1")
    record, files = (await migrate(place.folder, settings(target))).faults
    assert ("Audit record 1 " in record, "run 's'" in files) == (True, True)
    moved = target.open()
    await moved.check()
    assert (await moved.files(), await moved.files("s")) == (FILES, {})
    report = verification.verify(reading.records(moved.store), signing_keys)
    assert [seq for _, seq, _ in report.faults] == [1]


@only("folder")
async def test_no_rows_move_unless_the_old_folder_is_marked(place, new, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "no room")

    await fill(place)
    target = new("shared")
    monkeypatch.setattr(folder, "mark_shared", full)
    with pytest.raises(GatecellError, match="no room"):
        await migrate(place.folder, settings(target))
    await target.open().store.read(copying.require_empty)


@only("folder", "bucket")
async def test_a_damaged_file_costs_a_backup_no_other_file(place, new, tmp_path):
    site = place.open()
    await site.put({b"kept": b"1", b"rots": b"22", b"stays": b"333", b"cut": b"4444"})
    name = file_name((await site.history.load("agent", "r")).row.pack)
    await site.put({b"cut": b"new", b"kept": b"22"})
    if place.bucket:
        client_for(place.bucket).put(f"gatecell/{name}", b"12x33344")
    else:
        pack = place.folder / "workspaces" / name
        pack.write_bytes(b"12x333" + bytes(4) + pack.read_bytes()[10:])
    made = await backups.back_up(place.folder, settings(place), tmp_path / "backup")
    assert made.faults == ["Files of the run 'r' of 'agent' are missing or damaged: 'cut', 'kept'."]
    target = new("folder")
    assert not (await backups.restore(tmp_path / "backup", target.folder, settings(target))).faults
    restored = target.open()
    assert await restored.files() == {b"stays": b"333", b"cut": b"new"}
    first = await restored.history.at(await restored.history.load("agent", "r"), 1)
    assert set(first.tree.entries) == {b"kept", b"stays"}
    await restored.put({b"rots": b"22"})
    assert (await restored.files())[b"rots"] == b"22"


@only("folder")
@pytest.mark.parametrize("fault", ["Input/output error", "read back"])
async def test_trouble_on_the_way_is_not_taken_for_damage(place, tmp_path, monkeypatch, fault):
    def unreadable(*_):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    await fill(place)
    if fault == "read back":
        monkeypatch.setattr(Packs, "adopt", lambda *_: None)
    else:
        monkeypatch.setattr(os, "pread", unreadable)
    with pytest.raises(GatecellError, match=fault):
        await backups.back_up(place.folder, settings(place), tmp_path / "backup")
    assert not any((tmp_path / "backup").iterdir())


@only("folder")
@pytest.mark.parametrize("part", ["workspaces", "tokens", "."])
async def test_what_is_out_of_reach_is_not_taken_for_absent(place, tmp_path_factory, part):
    await fill(place)
    state, to = tmp_path_factory.mktemp("copy") / "state", tmp_path_factory.mktemp("backup")
    shutil.copytree(place.folder, state)
    shutil.rmtree(closed := state / part, ignore_errors=True)
    closed.symlink_to(closed)  # Unlike a mode, a loop stops root too.
    with pytest.raises(GatecellError, match="symbolic links"):
        await backups.back_up(state, settings(place), to)
