"""Fills a SQLite store with made-up days of calls, far faster than a server could make them.

The rows have the size and shape of real ones. Their hashes are random, so the log does not verify.
"""

import json
import random
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

CALLS_A_RUN = 20
RARE_TOOL, RARE_TEXT = "rotate_keys", "quarterly-rotation"
"""Both are in the first call alone."""
_TOOLS = ("run_python", "read_file", "write_file", "run_shell", "get_ticket")
_CALLERS = ("coding-agent", "support-agent", "analyst")
_OUTCOMES = {"ok": 930, "failed": 35, "blocked": 20, "invalid": 14, "limit_exceeded": 1}
_CODE = "import csv\nrows = list(csv.reader(open('orders-{}.csv')))\nprint(len(rows), rows[:3])"


class Call(NamedTuple):
    id: str
    time: float
    caller: str
    run: str
    subject: str
    tool: str
    outcome: str
    arguments: str
    latency: float


def fill(state: Path, records: int, seconds: float) -> Call:
    """Adds at least so many records, over the last `seconds`. Returns the first call."""
    chance, numbers = random.Random(0), count(1)
    calls, first = _calls(chance, round(records / 1.95), seconds), None
    with closing(sqlite3.connect(state / "gatecell.db")) as database:
        database.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = -200000")
        database.execute("DELETE FROM audit")  # So that ids grow with time.
        while batch := list(islice(calls, 1000 * CALLS_A_RUN)):
            first = first or batch[0]
            database.executemany(
                "INSERT INTO audit (chain, seq, time, kind, outcome, caller, run, call, tool,"
                " subject, payload, digest, hash, salt) VALUES ('history'" + ", ?" * 13 + ")",
                ((next(numbers), *row) for call in batch for row in _records(chance, call)),
            )
            database.executemany(
                "INSERT INTO calls (id, ended, caller, run, subject, tool, outcome, preview, state,"
                " server, held) VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'ended', 'history', 0)",
                ((call.id, call.time + call.latency, *call[2:-1]) for call in batch),
            )
            database.executemany(
                "INSERT INTO runs (caller, id, subject, used, state) VALUES (?, ?, ?, ?, ?)",
                map(_run, batch[::CALLS_A_RUN]),
            )
            database.commit()
    assert first is not None
    return first


def _calls(chance: random.Random, total: int, seconds: float) -> Iterator[Call]:
    start = time.time() - seconds - 60
    outcomes = chance.choices(list(_OUTCOMES), list(_OUTCOMES.values()), k=total)
    for n, outcome in enumerate(outcomes):
        run, share = n // CALLS_A_RUN, n / total
        moment = start + seconds * share**0.8
        tool, about = (chance.choice(_TOOLS), n) if n else (RARE_TOOL, RARE_TEXT)
        yield Call(
            f"{round(moment * 1e6):013x}{chance.getrandbits(40):010x}",
            moment,
            _CALLERS[run % len(_CALLERS)],
            f"task-{run}",
            f"user-{run % 997}@example.com",
            tool,
            outcome,
            json.dumps({"code": _CODE.format(about)}),
            chance.lognormvariate(-4.4, 0.7),
        )


def _records(chance: random.Random, call: Call) -> Iterator[tuple]:
    noise = chance.randbytes(32).hex()

    def record(moment: float, kind: str, outcome: str, **details: object) -> tuple:
        payload = json.dumps(details | {"subject": call.subject})
        about = call.caller, call.run, call.id, call.tool, call.subject
        return moment, kind, outcome, *about, payload, noise, noise, noise[:32]

    asked = {"arguments": call.arguments, "config": noise}
    if call.outcome in ("blocked", "invalid"):
        yield record(call.time, "decision", call.outcome, message="A rule refuses this.", **asked)
        return
    yield record(call.time, "decision", "allowed", image=f"sha256:{noise}", **asked)
    limit = chance.choice(("time", "time", "memory")) if call.outcome == "limit_exceeded" else None
    used = {"wall_time": call.latency / 2, "latency": call.latency, "peak_memory": 9_000_000}
    ended = call.time + call.latency
    yield record(
        ended, "result", call.outcome, cell=noise, limit=limit, output_digest=noise, **used
    )


def _run(call: Call) -> tuple:
    spent = {"steps": CALLS_A_RUN, "time": CALLS_A_RUN * call.latency}
    state = json.dumps({"id": call.run, "subject": call.subject, "spent": spent})
    return call.caller, call.run, call.subject, call.time, state
