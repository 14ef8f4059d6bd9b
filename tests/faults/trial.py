"""A server to put through a fault, and the promises that must hold afterwards."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import pytest

from tests.egress.mocks import Mock
from tests.egress.site import rule
from tests.faults.load import PATIENCE, Load
from tests.harness import ECHO, NAP, Server, config, eventually, gatecell

WARM = 2
_TIMEOUT = 150
_AMPLE = 10**6
History = list[dict]


@contextmanager
def trial(**sections: Any) -> Iterator[Load]:
    """Leaving checks every promise."""
    with Mock() as mock, Server(_settings(mock, sections)) as server:
        yield (load := Load(server, mock))
        check(load)


def check(load: Load) -> None:
    server = load.server
    _service_resumes(load)
    calls: dict[str, History] = defaultdict(list)
    for record in server.audit():
        if record["call"]:
            calls[record["call"]].append(record)
    _no_call_ran_twice_or_unrecorded(load, calls)
    _no_answer_is_lost(load, calls)
    _no_file_is_lost_or_made_up(load, calls)
    _budgets_add_up(server, calls)
    _nothing_is_left(server, calls)
    verdict = gatecell("audit", "verify", "--state", server.state)
    assert verdict.returncode == 0, verdict
    assert not server.events("call failed", "request failed")


def _settings(mock: Mock, sections: dict) -> dict:
    url = f"http://mock.test:{mock.port}/{{n}}"
    post = {
        "tier": "write",
        "unattended": True,
        "parameters": ECHO["parameters"] | {"required": ["n"]},
        "command": ["curl", "-fsS", "-XPOST", url],
        "egress": [rule(f"POST {url}")],
    }
    script = 'curl -fsS -XPOST "$0" >> journal'
    tools = {
        "post": post,
        "ask": post | {"tier": "consequential", "unattended": False},
        "note": post | {"command": ["sh", "-c", script, url], "workspace": "write"},
        "nap": NAP,
        "flood": ECHO | {"command": ["sh", "-c", "head -c 1M /dev/zero | tee /dev/stderr"]},
    }
    limits = {"timeout": _TIMEOUT}
    return config(
        {name: tool | {"price": 1} for name, tool in tools.items()},
        agent={
            "rate": f"{_AMPLE}/min",
            "budget": {"retries": _AMPLE, "time": _AMPLE},
            "hourly": {"steps": _AMPLE},
        },
        profiles={"python": {"image": "gatecell/python", "warm": WARM, "limits": limits}},
        egress={"hosts": {"mock.test": "127.0.0.1"}},
        taint={"exempt": ["note"]},
        approvals={"timeout": "2h"},
        **sections,
    )


def _rows(server: Server, query: str) -> list[tuple]:
    with closing(sqlite3.connect(server.state / "gatecell.db")) as database:
        return database.execute(query).fetchall()


def _find(history: History, kind: str, outcome: str | None = None) -> History:
    return [r for r in history if r["kind"] == kind and outcome in (None, r["outcome"])]


def _number(history: History) -> int:
    return json.loads(history[0]["arguments"])["n"]


def _service_resumes(load: Load) -> None:
    eventually(lambda: (result := load.call("note", "after", keyed=True)) and result.ok, PATIENCE)
    for question in load.server.admin.list_approvals():  # Their callers never heard of them.
        load.approve(question.call_id)
    eventually(lambda: not _rows(load.server, "SELECT id FROM calls WHERE ended IS NULL"), 60)


def _no_call_ran_twice_or_unrecorded(load: Load, calls: dict[str, History]) -> None:
    assert [n for n, times in Counter(load.ran).items() if times > 1] == []
    assert [n for n, times in Counter(map(_number, calls.values())).items() if times > 1] == []
    recorded, succeeded = set(), set()
    for history in calls.values():
        allowed = _find(history, "decision", "allowed")
        assert len(allowed) <= 1, history
        if not allowed:
            continue
        assert _find(history, "result") == history[-1:], history
        if history[0]["tool"] == "ask":
            assert _find(history, "approval", "approved"), history
        if _find(history, "egress"):
            recorded.add(_number(history))
        if history[-1]["outcome"] == "ok" and history[0]["tool"] != "flood":
            succeeded.add(_number(history))
    assert succeeded <= set(load.ran) <= recorded


def _no_answer_is_lost(load: Load, calls: dict[str, History]) -> None:
    for result in load.results:
        assert load.server.agent.get_call(result.call_id) == result
        assert calls[result.call_id][-1]["outcome"] == result.outcome
    for call in load.questions + load.approved:
        assert _find(calls[call], "decision", "allowed"), calls[call]


def _no_file_is_lost_or_made_up(load: Load, calls: dict[str, History]) -> None:
    workspace = load.server.agent.workspace
    for run, n in load.uploads:
        assert workspace(run).read(f"upload-{n}") == b"%d" % n
    journals = defaultdict(list)
    for history in sorted(calls.values(), key=lambda history: history[-1]["id"]):
        if (history[0]["tool"], history[-1]["outcome"]) == ("note", "ok"):
            journals[history[0]["run"]].append(_number(history))
    for run, numbers in journals.items():
        assert list(map(int, workspace(run).read("journal").split())) == numbers


def _budgets_add_up(server: Server, calls: dict[str, History]) -> None:
    owed: dict[str, Counter] = defaultdict(Counter)
    for history in calls.values():
        first, last = history[0], history[-1]
        # A crash leaves the time unknown, so such a call pays for all that it held.
        crashed = last["outcome"] == "interrupted"
        owed[first["run"]].update(
            steps=int(first["outcome"] in ("allowed", "needs_approval")),
            cost=int(crashed or "cell" in last),
            time=_TIMEOUT if crashed else min(last.get("wall_time", 0), _TIMEOUT),
        )
    for run, stored in _rows(server, "SELECT id, state FROM runs"):
        account = json.loads(stored)
        assert account["held"] == 0, run
        for meter in ("steps", "cost", "time"):
            spent = account["spent"].get(meter, 0)
            assert spent == pytest.approx(owed[run][meter], abs=0.001), (run, meter)
    assert [json.loads(row[0])["held"] for row in _rows(server, "SELECT state FROM callers")] == [0]


def _nothing_is_left(server: Server, calls: dict[str, History]) -> None:
    used = [history[-1]["cell"] for history in calls.values() if "cell" in history[-1]]
    assert len(used) == len(set(used))
    eventually(lambda: len(cells := server.cells()) == WARM and cells.isdisjoint(used), 60)
    server.stop()
    assert (server.process.returncode, server.cells()) == (0, set())
