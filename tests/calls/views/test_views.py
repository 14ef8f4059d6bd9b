"""Searches, lists and counts agree with reading everything, on both databases."""

import asyncio
import json
import random
import time
from collections import Counter
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import pytest

from gatecell.calls import ids
from gatecell.calls.views import activity, audit, pacing
from gatecell.config.store import StoreSettings
from gatecell.credentials.keys import Principal, Role
from gatecell.store import calls, runs
from gatecell.store.audit import chain
from gatecell.store.audit.reading import Filter, records
from gatecell.store.calls import CallRow, State
from gatecell.store.database import Store
from gatecell.store.views import records as stretches
from gatecell.store.views.runs import Used, used_before
from tests.services.postgres import store_section

ADMIN = Principal("root", Role.ADMIN)
CALLS = 300
OUTCOMES = ["ok"] * 6 + ["failed", "limit_exceeded", None]
TEXTS = ["plain", "100%", "1000", "a_b", "aXb", 'say "hi"', "c:\\d", "x/y"]


def write(start, tx):
    chance, made = random.Random(1), []
    for n in range(CALLS):
        tx.now = start + 10 * n + chance.uniform(-7, 7)  # So that ids only nearly follow time.
        call = ids.first_id_at(tx.now) + f"{n:010x}"
        run, outcome = chance.choice([None, "r1", "r2", f"own{n}"]), chance.choice(OUTCOMES)
        tool = "rare" if n == 3 else chance.choice("xy")
        row = CallRow(
            call, chance.choice("ab"), run, run and f"user-{run}", tool, State.ENDED, "", ""
        )
        row.outcome, row.ended = outcome, outcome and tx.now
        calls.add(tx, row)
        arguments = json.dumps({"text": chance.choice(TEXTS)})
        chain.append(tx, chain.Kind.DECISION, row.about, "allowed", arguments=arguments)
        if n % 9 == 0:
            chain.append(tx, chain.Kind.EGRESS, row.about, "failed")
        if outcome:
            chain.append(tx, chain.Kind.RESULT, row.about, outcome, latency=n / 1000, limit="time")
        if run:
            tx.now = start + n // 20  # Runs that one commit touches have the same time.
            runs.put_run(tx, row.caller, run, None, "{}")
        made.append(row)
    return made


@pytest.fixture(params=["sqlite", "postgres"])
async def parts(request, tmp_path):
    settings = None
    if request.param == "postgres":
        settings = StoreSettings(**store_section(tmp_path, request.getfixturevalue("database")))
    with closing(Store(tmp_path / "state", settings)) as store:
        start = time.time() - 10 * CALLS - 60
        rows = await store.write(partial(write, start))
        yield SimpleNamespace(store=store, rows=rows, start=start)


async def all_pages(parts, only, text=""):
    found, before = [], None
    while True:
        page = await audit.search(parts, ADMIN, only, 40, text, before)
        found += [record["id"] for record in page.records]
        if (before := page.before) is None:
            return found


async def test_a_search_in_pages_finds_what_a_scan_finds(parts, monkeypatch):
    monkeypatch.setattr(pacing, "_PATIENCE", 0)
    monkeypatch.setattr(stretches, "_LONGEST_STRETCH", 0.0001)
    middle = parts.start + 5 * CALLS
    filters = [
        Filter(),
        *(Filter(outcome=word) for word in ("ok", "failed", "absent")),
        Filter(outcome="failed", kind="egress"),
        Filter(kind="result", caller="a", tool="x", run="r1"),
        Filter(tool="rare", caller=parts.rows[3].caller),
        Filter(subject="user-r2"),
        *(Filter(call=row.id) for row in parts.rows[100:106]),
        *(Filter(since=middle + n, until=middle + 300 + n) for n in range(0, 40, 7)),
        Filter(since=time.time()),
        Filter(until=0),
    ]
    for only in filters:
        assert (
            await all_pages(parts, only) == [r["id"] for r in records(parts.store, only)][::-1]
        ), only
    decisions = list(records(parts.store, Filter(kind="decision")))[::-1]
    for text in TEXTS[:2] + TEXTS[3:]:
        written = json.dumps({"text": text})
        wanted = [r["id"] for r in decisions if json.loads(r["payload"])["arguments"] == written]
        assert await all_pages(parts, Filter(), text.upper()) == wanted != [], text


async def test_other_tasks_run_during_a_search(parts, monkeypatch):
    monkeypatch.setattr(pacing, "_STEP", 0)
    monkeypatch.setattr(pacing, "_PATIENCE", 60)
    searching, turns = asyncio.create_task(audit.search(parts, ADMIN, Filter(), 1, "absent")), 0
    while not searching.done():
        await asyncio.sleep(0)
        turns += 1
    assert searching.result().before is None
    assert turns > 10


async def test_activity_counts_every_call_and_samples_latency_fairly(parts, monkeypatch):
    monkeypatch.setattr(activity, "_CALLS_A_STEP", 7)
    found = await activity.over(parts, ADMIN, 12, 600)
    for interval in found.intervals:
        arrived = (r for r in parts.rows if 0 <= ids.arrival(r.id) - interval.start < 600)
        assert interval.outcomes == Counter(row.outcome or "running" for row in arrived)
    assert found.hits == Counter(
        (r.tool, "time") for r in parts.rows if r.outcome == "limit_exceeded"
    )
    latencies = [n / 1000 for n, row in enumerate(parts.rows) if row.outcome]
    assert sorted(t for one in found.intervals for t in one.latencies) == latencies
    monkeypatch.setattr(activity, "_PROBES", 200)
    sampled = (await activity.over(parts, ADMIN, 12, 600)).intervals
    assert sum(len(one.latencies) for one in sampled) < len(latencies) / 2
    assert activity.percentile(sampled, 50) == pytest.approx(0.15, abs=0.04)


async def test_paging_through_runs_skips_and_repeats_none(parts):
    seen = [Used(float("inf"), "", "")]
    while page := await parts.store.read(partial(used_before, place=seen[-1], size=3)):
        seen += page
    wanted = {(row.caller, row.run) for row in parts.rows if row.run}
    assert sorted((run.caller, run.id) for run in seen[1:]) == sorted(wanted)
