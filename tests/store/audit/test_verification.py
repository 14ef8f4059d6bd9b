import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from gatecell.credentials import checkpoints
from gatecell.errors import GatecellError
from gatecell.store.audit import chain, seals
from gatecell.store.audit.chain import Kind
from gatecell.store.audit.verification import verify

BLANK = "UPDATE audit SET payload = NULL, salt = NULL, subject = NULL WHERE seq = 7"


@pytest.fixture
async def kept(log):
    """Records 1 to 4 and 6 to 9, with checkpoints as 5 and 10. Returns the last checkpoint."""
    for _ in range(2):
        await log.add(4, subject="ann")
        seal = await log.checkpoint()
    return seal


def first(report):
    return report.faults[0].seq, report.faults[0].problem


def test_an_untouched_log_passes(log, kept):
    report = log.verify(kept)
    assert (report.faults, report.records, report.matched, report.unsigned) == ([], 10, 1, 0)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        *((f"{name} = 'x'", "header") for name in ("kind", "caller", "run", "call", "tool")),
        ("outcome = NULL", "header"),
        ("hash = digest", "header"),
        ("time = time + 0.001", "header"),
        ("payload = replace(payload, 'amount', 'amounT')", "payload was edited"),
        ("salt = salt || '{', payload = substr(payload, 2)", "payload was edited"),
        ("subject = 'bob'", "subject"),
        ("subject = NULL", "subject"),
        ("payload = NULL, salt = NULL, subject = NULL", "no erasure record"),
    ],
)
def test_an_edit_is_named(log, kept, change, problem):
    log.sql(f"UPDATE audit SET {change} WHERE seq = 7")
    seq, text = first(log.verify())
    assert seq == 7
    assert problem in text


@pytest.mark.parametrize("change", ["time = 'noon'", "seq = 'x'", "payload = x'00'"])
async def test_a_value_of_another_type_which_sqlite_allows_is_named(on_sqlite, change):
    await on_sqlite.add(9)
    on_sqlite.sql(f"UPDATE audit SET {change} WHERE seq = 7")
    assert first(on_sqlite.verify()) == (7, "it was edited: a field has the wrong type")


@pytest.mark.parametrize(
    ("change", "seq", "problem"),
    [
        ("DELETE FROM audit WHERE seq = 7", 7, "removed or moved"),
        ("DELETE FROM audit WHERE seq = 5", 5, "removed or moved"),
        ("UPDATE audit SET id = 99 WHERE seq = 3", 3, "removed or moved"),
        ("UPDATE audit SET id = -1 WHERE seq = 3", 1, "not by retention"),
        ("DELETE FROM audit WHERE seq <= 4", 1, "1 to 4 are gone, and not by retention"),
    ],
)
def test_a_removed_or_moved_record_is_named(log, kept, change, seq, problem):
    log.sql(change)
    assert first(log.verify())[0] == seq
    assert problem in first(log.verify())[1]


def test_a_recomputed_chain_is_found_by_its_signatures(log, kept):
    log.sql("UPDATE audit SET outcome = 'blocked' WHERE seq = 7")
    log.recompute()
    seq, problem = first(log.verify())
    assert seq == 6
    assert "rewritten between here and record 9" in problem


def test_a_chain_recomputed_without_its_signatures_is_found_by_a_kept_checkpoint(log, kept):
    log.sql("UPDATE audit SET kind = 'decision'")
    log.recompute()
    assert (log.verify().faults, log.verify().unsigned) == ([], 10)
    assert "rewritten" in first(log.verify(kept))[1]


def test_a_cut_end_and_a_missing_chain_show_against_a_checkpoint(log, kept):
    log.sql("DELETE FROM audit WHERE seq > 7")
    assert not log.verify().faults
    assert first(log.verify(kept)) == (8, "the end was cut off: a checkpoint shows records up to 9")
    log.sql("DELETE FROM audit")
    assert "whole chain is missing" in first(log.verify(kept))[1]


async def test_an_erasure_record_without_a_signature_covers_nothing(log, kept):
    log.sql(BLANK)
    claim = kept.model_dump() | {"erased": [7]}
    await log.store.write(lambda tx: chain.append(tx, Kind.ERASURE, chain.About(), seal=claim))
    assert [fault.seq for fault in log.verify().faults] == [7, 11]


async def test_a_strangers_signature_is_not_made_good_by_a_later_checkpoint(log, kept):
    log.sql(BLANK)
    stranger, ours = Ed25519PrivateKey.generate(), log.keys()[0]
    await log.store.write(
        lambda tx: seals.append(tx, stranger, Kind.ERASURE, erased=[7], predecessor=ours)
    )
    await log.checkpoint()
    assert "not trusted" in first(log.verify())[1]


async def test_either_key_of_a_rotation_checks_the_whole_log(log, kept):
    old = await log.store.write(checkpoints.signer)
    new = await log.store.write(checkpoints.rotate)
    await log.add()
    assert (await log.checkpoint()).key == new != kept.key
    for key in (kept.key, new):
        assert not verify(log.records(), [key], [kept]).faults
    await log.store.write(lambda tx: seals.append(tx, old, Kind.CHECKPOINT))
    assert "had been replaced" in first(log.verify())[1]


async def test_no_checkpoint_is_added_while_nothing_is_new(log, kept):
    assert await log.checkpoint() == kept
    assert len(log.records()) == 10


def test_an_edited_checkpoint_is_refused_with_its_line(kept, tmp_path):
    file = tmp_path / "kept"
    file.write_text(f"{kept.text}\n{kept.model_copy(update={'seq': 3}).text}\n")
    with pytest.raises(GatecellError, match="kept:2: the checkpoint's signature is wrong"):
        list(seals.read(file))
