"""A long mixed load, over which the server must not grow."""

import time
from statistics import median
from typing import NamedTuple

import psutil

from gatecell.units import MIB
from tests.faults.trial import trial


class Size(NamedTuple):
    calls: int
    memory: float
    """In MiB."""
    descriptors: int
    threads: int


# Pools of threads and connections grow to the busiest moment so far, and the store has two caches.
SLACK = {"memory": 8, "descriptors": 16, "threads": 6}


def test_memory_descriptors_and_threads_stay_flat(calls, minutes, seed):
    deadline, sizes = time.monotonic() + 60 * minutes, []
    with trial() as load:
        process = psutil.Process(load.server.process.pid)
        with load.working(seed):
            while len(load.ran) < calls and time.monotonic() < deadline:
                load.advance(5)
                memory = process.memory_info().rss / MIB
                sizes.append(Size(len(load.ran), memory, process.num_fds(), process.num_threads()))
        assert {result.outcome for result in load.results} == {"ok", "blocked"}
        assert not load.turned_away

        tenths = [sizes[len(sizes) * n // 10 : len(sizes) * (n + 1) // 10] for n in range(10)]
        typical = [Size(*map(median, zip(*tenth, strict=True))) for tenth in tenths if tenth]
        print("\n   calls     MiB  descriptors  threads")
        for size in typical:
            print("{:8.0f}{:8.1f}{:13.0f}{:9.0f}".format(*size))
    for name, slack in SLACK.items():
        assert getattr(typical[-1], name) <= getattr(typical[2], name) + slack, name
    assert len(load.ran) >= calls, f"only {len(load.ran)} calls fitted into {minutes:g} minutes"
