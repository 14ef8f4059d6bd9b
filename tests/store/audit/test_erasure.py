import asyncio
import random

import pytest

from gatecell.credentials import checkpoints
from gatecell.errors import Conflict
from gatecell.store import runs, snapshots
from gatecell.store.audit.erasure import erase
from gatecell.store.compaction import compact

ANN = "ann@example.com"


async def test_a_subject_leaves_the_files_and_the_chain_stays_checkable(log):
    await log.add(2, arguments='{"early":"before-the-subject"}')
    await log.add(1100, subject=ANN)
    await log.add(3, run="r2", subject="bob")
    await log.add_call("a", result=b"her-output" * 5000)
    await log.add_call("b", run="r2", result=b"his-output")
    kept = await log.checkpoint()

    erased = await erase(log.store, checkpoints.signer, ANN)
    compact(log.store)

    assert (erased.runs, erased.records, erased.calls) == ({("agent", "r1")}, 1102, 1)
    report = log.verify(kept)
    assert (report.faults, report.erased) == ([], 1102)
    assert log.sql("SELECT id FROM runs UNION SELECT id FROM calls ORDER BY 1") == [("b",), ("r2",)]
    assert not any(map(log.files_hold, (ANN, "her-output", "before-the-subject")))
    assert all(map(log.files_hold, ("bob", "his-output")))


async def test_an_erasure_covers_only_its_own_records(log):
    await log.add(2, subject=ANN)
    await log.add(2, run="r2")
    await erase(log.store, checkpoints.signer, ANN)
    log.sql("UPDATE audit SET payload = NULL, salt = NULL WHERE seq = 3")
    assert [fault.seq for fault in log.verify().faults] == [3]


async def test_nothing_is_erased_while_one_of_the_subjects_calls_is_open(log):
    await log.add(subject=ANN)
    await log.add(run="r2", subject=ANN)
    await log.add_call("open", run="r2", ended=None)
    with pytest.raises(Conflict, match="Call open of this subject has not ended"):
        await erase(log.store, checkpoints.signer, ANN)
    assert len(log.records(subject=ANN)) == 2


async def test_copies_that_the_database_left_behind_as_rows_grew_go_too(log):
    chance, subjects = random.Random(1), [f"user-{number:03}@example.com" for number in range(40)]

    def churn(tx):
        for _ in range(1200):
            number = chance.randrange(len(subjects))
            state = "x" * chance.randrange(100, 900)
            runs.put_run(tx, "agent", f"r{number}", subjects[number], state)

    await log.store.write(churn)
    for subject in subjects[::2]:
        await erase(log.store, checkpoints.signer, subject)
    compact(log.store)
    assert list(filter(log.files_hold, subjects)) == subjects[1::2]


async def test_a_subjects_workspaces_go_but_not_content_that_another_run_uses(log):
    for run, subject, pack, inherited in [
        ("a", ANN, 1, ""),
        ("b", ANN, 2, ""),
        ("c", "bob", 3, "2"),
    ]:
        await log.add(run=run, subject=subject)
        row = snapshots.WorkspaceRow("agent", run, head=1, pack=pack, inherited=inherited)
        await log.store.write(lambda tx, row=row: snapshots.add(tx, row, b"", b""))
    assert (await erase(log.store, checkpoints.signer, ANN)).packs == {1}
    assert log.sql("SELECT run FROM snapshots UNION SELECT run FROM workspaces") == [("c",)]


async def test_a_run_that_appears_during_an_erasure_is_erased_too(log):
    await log.add(2, subject="ann")
    erasing = erase(log.store, checkpoints.signer, "ann")
    erased, _ = await asyncio.gather(erasing, log.add(2, run="fork", subject="ann"))
    assert (erased.runs, erased.records) == ({("agent", "r1"), ("agent", "fork")}, 4)
    assert not log.records(subject="ann")
