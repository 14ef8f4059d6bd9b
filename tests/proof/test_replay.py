"""Against the log of a real server, so that replay's accounting is held to the server's."""

import asyncio
from contextlib import closing

import pytest

from gatecell.credentials import checkpoints
from gatecell.proof import checking
from gatecell.proof.replay import Replay
from gatecell.store.audit import erasure, reading
from gatecell.store.database import Store
from tests.harness import Server
from tests.proof import desk

NOT_REPLAYABLE = {
    "arguments masked": 1,
    "arguments cut": 1,
    "refused before the gate": 1,
    "files unknown": 1,
}


def work(agent, admin):
    def expect(outcome, run, tool, number, **options):
        result = agent.execute(tool, {"id": number}, run_id=run, **options)
        assert result.outcome == outcome, result.message
        return result.call_id

    agent.open_run("scoped", subject="ann", scope={"tickets": [4]})
    for outcome, number in (("ok", 4), ("blocked", 5), ("ok", 4), ("over_budget", 4)):
        expect(outcome, "scoped", "ticket", number)
    expect("ok", "scoped", "ticket", 4, limits={"timeout": 5})
    expect("invalid", "scoped", "ticket", 4, limits={"timeout": 500})
    expect("over_budget", "scoped", "login", 1)

    for number, outcome in enumerate(("failed", "failed", "over_budget")):
        expect(outcome, "failing", "broken", number)
    agent.renew_run("failing")
    expect("failed", "failing", "broken", 9)
    admin.stop("agent", "failing")
    expect("blocked", "failing", "login", 1)

    call = expect("needs_approval", "costly", "refund", 101)
    admin.approve(admin.get_approval(call), arguments={"id": 77})
    assert agent.wait(call, timeout=60).outcome == "ok"
    admin.deny(expect("needs_approval", "costly", "mail", 1))
    agent.report_cost("costly", 1.5)
    expect("over_budget", "costly", "refund", 2)
    admin.extend_run("agent", "costly")
    expect("ok", "costly", "refund", 2)

    def run(outcome, run, tool, **arguments):
        result = agent.execute(tool, arguments, run_id=run)
        assert result.outcome == outcome, result.message

    for _ in range(3):  # No repeat, since each changes the workspace.
        run("ok", "files", "run_shell", command="echo >> log; ln -sfn /etc/passwd out")
    run("blocked", "files", "read", path="out")
    agent.workspace("files").fork("fork")
    expect("ok", "fork", "refund", 1)
    expect("over_budget", "files", "refund", 1)

    assert agent.execute("login", {"id": 1, "note": "secret"}).outcome == "ok"
    assert agent.execute("missing", {"text": "x" * 2000}).outcome == "blocked"
    expect("blocked", None, "missing", 1, idempotency_key="k")
    expect("invalid", None, "missing", 2, idempotency_key="k")


@pytest.fixture(scope="module")
def logs():
    """The records, and the same after ann was erased."""
    with Server(desk.settings()) as server:
        work(server.agent, server.admin)
        with closing(Store(server.state)) as store:
            whole = list(reading.records(store))
            asyncio.run(erasure.erase(store, checkpoints.signer, "ann"))
            return whole, list(reading.records(store))


@pytest.fixture
def replay(tmp_path):
    def run(records, settings):
        replay = Replay(checking.load(desk.write(tmp_path, settings)))
        found = replay.differences(records)
        return replay, [(d.record["run"], d.arguments, d.was.brief, d.now.brief) for d in found]

    return run


def test_the_same_config_decides_nothing_differently(logs, replay):
    counts, differences = replay(logs[0], desk.settings())
    assert differences == []
    assert (counts.same, counts.not_replayable, counts.partial) == (22, NOT_REPLAYABLE, False)


def test_erased_calls_are_not_counted_as_the_same(logs, replay):
    counts, differences = replay(logs[1], desk.settings())
    assert differences == []
    assert (counts.same, counts.not_replayable) == (15, NOT_REPLAYABLE | {"erased": 7})


def test_a_log_that_starts_anywhere_shows_no_false_difference(logs, replay):
    for start in range(1, len(logs[0])):
        assert replay(logs[0][start:], desk.settings())[1] == [], start


def test_a_larger_budget_lists_the_calls_that_it_would_have_let_through(logs, replay):
    assert replay(logs[0], desk.settings(retries=3))[1] == [
        ("failing", '{"id": 2}', "over_budget (budget)", "allowed")
    ]


def test_a_new_rule_is_also_tried_on_what_a_reviewer_changed(logs, replay):
    rules = [*desk.RULES, {"when": "args.id == 77", "then": "refuse"}]
    changed = desk.settings({"refund": desk.tool("write", rules=rules, price=1)})
    assert replay(logs[0], changed)[1][0] == ("costly", '{"id":77}', "allowed", "blocked (rule)")
