import json
import time

import pytest

from gatecell.errors import Conflict, GatecellError
from gatecell.store.audit import export, reading, refusals
from gatecell.store.audit.reading import EVERYTHING, Filter
from gatecell.store.audit.verification import verify


def exported(log, tmp_path, edit=lambda shown: None):
    shown = [json.loads(export.line(record)) for record in log.records()]
    edit(shown)
    file = tmp_path / "export"
    file.write_text("".join(json.dumps(record, sort_keys=True) + "\n" for record in shown))
    return export.read(file)


async def test_filters_pick_records(log):
    await log.add(2, run="r1", subject="ann", at=100)
    await log.add(3, run="r2", outcome="blocked", at=200)
    for only, seqs in [
        ({"run": "r1"}, [1, 2]),
        ({"subject": "ann", "call": "c1"}, [2]),
        ({"outcome": "blocked", "tool": "pay", "caller": "agent"}, [3, 4, 5]),
        ({"since": 200}, [3, 4, 5]),
        ({"until": 200}, [1, 2]),
        ({"kind": "result"}, []),
    ]:
        assert [record["seq"] for record in log.records(**only)] == seqs


async def test_a_long_log_is_read_whole_and_holds_no_snapshot_meanwhile(log):
    await log.add(4500)
    records = reading.records(log.store)
    next(records)
    if log.store.shared:
        others = "datname = current_database() AND state = 'idle in transaction'"
        assert not log.sql(f"SELECT 1 FROM pg_stat_activity WHERE {others}")
    else:
        assert log.sql("PRAGMA wal_checkpoint(TRUNCATE)")[0][0] == 0
    assert [record["seq"] for record in records] == list(range(2, 4501))


async def test_a_reader_that_retention_overtakes_says_so(log):
    await log.add(2500)
    records = reading.records(log.store)
    next(records)
    log.sql("DELETE FROM audit WHERE seq < 2100")
    with pytest.raises(Conflict, match="Retention"):
        list(records)


async def test_following_gives_the_last_records_and_then_new_ones(log):
    await log.add(5)
    assert not list(reading.last(log.store, EVERYTHING, 0))
    records = reading.last(log.store, Filter(run="r1"), 2, follow=True)
    assert [next(records)["seq"] for _ in range(2)] == [4, 5]
    await log.add(run="r2")
    await log.add()
    assert next(records)["seq"] == 7


@pytest.mark.parametrize(
    "arguments",
    ['{"a":"\u202e\x9b é"}', '{"a":', "[1]", '{"a":1e999}', '{"a":' * 199 + "1" + "}" * 199],
)
async def test_an_export_verifies_after_another_program_rewrote_its_json(log, tmp_path, arguments):
    await log.add(50, subject="Zoë", arguments=arguments, arguments_cut=False, at=time.time())
    await log.checkpoint()
    assert export.line(log.records()[0]).decode().isprintable()
    report = verify(exported(log, tmp_path), log.keys())
    assert (report.faults, report.records) == ([], 51)


@pytest.mark.parametrize(
    "change", [{"arguments": {"amount": 9}}, {"guardrail": "rule"}, {"subject": "b"}, {"tool": "x"}]
)
async def test_an_edit_to_the_readable_part_of_an_export_is_named(log, tmp_path, change):
    await log.add(3)
    report = verify(exported(log, tmp_path, lambda shown: shown[1].update(change)), [])
    assert report.faults[0].seq == 2


async def test_a_line_that_is_no_record_is_named(log, tmp_path):
    await log.add(3)
    with pytest.raises(GatecellError, match="export:2: not a record"):
        list(exported(log, tmp_path, lambda shown: shown[1].pop("proof")))


async def test_refusals_are_counted_by_run_with_the_latest_message(log):
    await log.add(2, outcome="blocked", guardrail="rule", message="old", at=1)
    await log.add(1, outcome="blocked", guardrail="rule", message="new", at=2)
    await log.add(1, run="r2", outcome="invalid", guardrail="schema", at=3)
    await log.add(9)
    with log.store.reading() as tx:
        assert list(refusals.by_run(tx, EVERYTHING)) == [
            ("agent", "r1", "pay", "blocked", "rule", 3, "new", 2),
            ("agent", "r2", "pay", "invalid", "schema", 1, None, 3),
        ]
