"""What only a bucket can get wrong: outages, keys, other tenants, and the number of requests."""

import sys
import time
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import structlog
from pydantic import ValidationError

from gatecell.config.base import Mistake
from gatecell.config.blobs import Blobs
from gatecell.errors import Unavailable
from gatecell.store import snapshots
from gatecell.units import MIB
from gatecell.workspace import bucket, patches
from gatecell.workspace.blobs import Gone
from gatecell.workspace.bucket import Bucket
from gatecell.workspace.keeper import blob_store
from gatecell.workspace.s3 import S3
from gatecell.workspace.tree import EMPTY
from tests.harness import at_once
from tests.services.s3 import S3Server, client_for, objects_in
from tests.workspace.places import only

pytestmark = only("bucket")


@pytest.fixture
def requests(monkeypatch):
    made, asking = [], S3._asking
    monkeypatch.setattr(S3, "_asking", lambda s3, name: made.append(name) or asking(s3, name))
    return made


async def test_thousands_of_files_take_a_few_requests(place, requests):
    files = {b"%04d" % n: b"%0200d\n" % n for n in range(3000)}
    site = place.open()
    await site.put(files)
    assert await site.files() == files
    assert len(requests) == 1
    assert await place.open().files() == files
    assert len(requests) == 2
    tree = (await site.history.load("agent", "r")).tree
    patch = b"".join(patches.patch(place.open().packs, EMPTY, tree, []))
    assert patch.count(b"new file") == 3000
    assert len(requests) < 20


def test_few_large_objects_are_in_memory_at_once(place, monkeypatch):
    sending, most, large = set(), [], bytes(6 * MIB)

    def put(name, *_, **__):
        sending.add(name)
        time.sleep(0.05)
        most.append(len(sending))
        sending.remove(name)

    monkeypatch.setattr(S3, "_asking", lambda *_: nullcontext(SimpleNamespace(put=put)))
    s3 = S3(Blobs.model_validate(place.bucket))
    at_once(lambda name: s3.put(name, large), list("abcdefgh"))
    assert max(most) <= 4


async def test_an_outage_can_be_retried_and_loses_nothing(place):
    with S3Server() as own:
        blobs = own.bucket()
        site = place.open(**blobs)
        await site.put({b"a": b"1"})
        own.stop()
        with pytest.raises(Unavailable, match="no answer"):
            await site.put({b"a": b"2"})
        with pytest.raises(Unavailable, match="no answer"):
            await place.open(**blobs).files()
        own.start()
        await site.put({b"b": b"3"})
        assert await place.open(**blobs).files() == {b"a": b"1", b"b": b"3"}


async def test_a_dropped_workspace_stays_readable_for_a_while(place):
    await place.open().put({b"a": b"1"})
    site = place.open()
    entry = (await site.history.load("agent", "r")).tree.entries[b"a"]
    await place.open().collect(idle=0)
    assert await site.files() == {}
    assert list(site.packs.read(entry)) == [b"1"]


@pytest.mark.usefixtures("no_grace")
async def test_collection_leaves_what_the_store_never_listed(place):
    foreign = "gatecell/0000000000000001.pack"
    client_for(place.bucket).put(foreign, b"theirs")
    site = place.open()
    await site.put({b"a": b"1"})
    await site.collect(idle=0)
    assert place.packs() == {foreign}


@pytest.mark.usefixtures("no_grace")
async def test_content_lasts_as_long_as_any_fork_names_it(place):
    site = place.open()
    await site.put({b"a": b"1"})
    row = (await site.history.load("agent", "r")).row
    for _ in range(2):  # The second finds what the erased fork of the same id left.
        await site.store.write(lambda tx: snapshots.forget(tx, "agent", "fork"))
        await site.store.write(lambda tx: snapshots.copy(tx, row, 1, "fork"))
    await site.collect(idle=0)
    assert len(place.packs()) == 1
    await site.store.write(lambda tx: snapshots.forget(tx, "agent", "fork"))
    await site.collect(idle=0)
    assert place.packs() == set()


async def test_what_an_erasure_left_goes_with_the_next_collection(place):
    site = place.open()
    await site.put({b"expired": b"1"})
    await site.collect(idle=0)
    await site.put({b"erased": b"2"})
    await site.store.write(lambda tx: snapshots.forget(tx, "agent", "r"))
    await site.collect(idle=60)
    assert place.packs() == set()


@pytest.mark.usefixtures("no_grace")
async def test_a_busy_run_does_not_hold_up_the_collection_of_others(place, monkeypatch):
    monkeypatch.setattr(bucket, "_BATCH", 1)
    site = place.open()
    async with site.turns.take("agent", "busy") as turn:
        await site.draft(turn, {b"a": b"1"})
        busy = place.packs()
        await site.put({b"a": b"2"})
        await site.collect(idle=0)
        assert place.packs() == busy


@pytest.mark.parametrize("content", [b"forged", b"gen", None])
async def test_a_changed_object_is_never_served(place, content):
    await place.open().put({b"a": b"honest"})
    client, (name,) = client_for(place.bucket), place.packs()
    client.put(name, content) if content else client.delete(name)
    with pytest.raises(Gone):
        await place.open().files()


async def test_a_wrong_key_stops_start_up_and_is_not_shown(place, s3, tmp_path):
    (secret := tmp_path / "secret").write_text("not-the-secret")
    site = place.open(credentials=place.bucket["credentials"] | {"secret": {"file": str(secret)}})
    with structlog.testing.capture_logs() as logs, pytest.raises(Mistake) as refused:
        await site.check()
    assert "SignatureDoesNotMatch" in str(refused.value)
    assert logs
    assert not any(key in f"{logs}{refused.value}" for key in (s3.key_id, "not-the-secret"))
    secret.write_text(s3.secret)
    await site.check()
    secret.unlink()
    with pytest.raises(Mistake, match=f"cannot read {secret}"):
        await site.check()


async def test_the_platforms_identity_is_used_when_asked_for(place, s3, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", s3.key_id)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", s3.secret)
    monkeypatch.setenv("AWS_METADATA_ENDPOINT", s3.endpoint)  # So that no fallback goes elsewhere.
    await place.open(credentials="platform").put({b"a": b"1"})
    assert await place.open().files() == {b"a": b"1"}


async def test_start_up_refuses_a_place_that_lacks_the_stores_content(place, tmp_path):
    site = place.open()
    await place.open(prefix="earlier").check()
    await site.check()
    await site.put({b"a": b"1"})
    await place.open().check()
    with pytest.raises(Mistake, match="NoSuchBucket"):
        await place.open(bucket="missing").check()
    for prefix in ("other", "earlier"):
        with pytest.raises(Mistake, match="name the bucket that this store used"):
            await place.open(prefix=prefix).check()
    with pytest.raises(Mistake, match="are in a bucket"):
        await blob_store(tmp_path, None).check(site.store)
    markers = set(objects_in(place.bucket)) - place.packs()
    assert markers == {"gatecell/deployment", "earlier/deployment"}


async def test_start_up_refuses_another_deployments_prefix(place, tmp_path):
    await place.open().check()
    place.folder = tmp_path / "second"
    with pytest.raises(Mistake, match="belongs to another deployment"):
        await place.open().check()
    await place.open(prefix="gatecell/second").check()


async def test_start_up_refuses_to_leave_files_behind_in_the_folder(place):
    await place.open().put({b"expires": b"0"})
    await place.open().collect(idle=0)
    section, place.section = place.section, {}
    await place.open().put({b"a": b"1"})
    place.section = section
    with pytest.raises(Mistake, match="are in its folder"):
        await place.open().check()


def test_a_missing_library_is_named(place, monkeypatch):
    monkeypatch.setitem(sys.modules, "obstore.exceptions", None)
    with pytest.raises(Mistake, match=r"gatecell\[s3\]"):
        Bucket(Blobs.model_validate(place.bucket), place.folder)


@pytest.mark.parametrize(
    "wrong",
    [
        {"endpoint": "https://id:hunter2@s3.example.com"},
        {"endpoint": "https://s3.example.com/bucket"},
        {"credentials": "hunter2"},
        {"prefix": "../up"},
    ],
)
def test_bad_settings_are_refused_without_being_quoted(place, wrong):
    with pytest.raises(ValidationError) as refused:
        Blobs.model_validate(place.bucket | wrong)
    assert not any("hunter2" in error["msg"] for error in refused.value.errors())
