"""Calls a second, each in a fresh container, with the pool drained."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks import peers
from benchmarks.harness import Figure, Options, WrongOutput, server
from benchmarks.harness.bare import BareEngine
from benchmarks.harness.load import ADDITION, Timing

_BARE = "the bare engine"
_FRESH_PEERS = (peers.EPICBOX, peers.DOCKER_RUN)

Drive = Callable[[int, int], Timing]


def measure(options: Options) -> Iterator[Figure]:
    with peers.started(ADDITION) as others, server.started(ADDITION.image) as gatecell:
        cores = gatecell.api.info()["NCPU"]
        calls = options.count(32 * cores)
        rivals: dict[str, Drive] = {peer: partial(others.drive, peer) for peer in _FRESH_PEERS}
        rivals[_BARE] = BareEngine(gatecell.api, gatecell.cells()[0]["Id"], ADDITION).drive
        widths = {name: _best_width(drive, cores, calls // 3) for name, drive in rivals.items()}

        our_rates = []
        rates: dict[str, list[float]] = {name: [] for name in rivals}
        for _ in range(options.count(3)):
            our_rates.append(calls / _time_ours(gatecell, calls))
            for name, drive in rivals.items():
                rates[name].append(calls / drive(calls, widths[name]).elapsed)

    ours = statistics.median(our_rates)
    theirs = {name: statistics.median(samples) for name, samples in rates.items()}
    yield Figure("gatecell", ours, "calls/s")
    for name, rate in theirs.items():
        yield Figure(f"{name}, {widths[name]} at once", rate, "calls/s")
    best = max(_FRESH_PEERS, key=theirs.__getitem__)
    yield Figure(f"lead over the best peer, {best}", ours / theirs[best], "x", at_least=2)
    yield Figure("share of the bare engine's rate", 100 * ours / theirs[_BARE], "%", at_least=90)


def _best_width(drive: Drive, cores: int, calls: int) -> int:
    return min((cores, 2 * cores, 4 * cores), key=lambda width: drive(calls, width).elapsed)


def _time_ours(gatecell: server.Server, calls: int) -> float:
    """From a full pool to a full pool, so that every call pays for a container's whole life."""
    began = time.perf_counter()
    results = list(gatecell.client.map("run_python", [{"code": ADDITION.code}] * calls))
    used = {result.cell_id for result in results}
    gatecell.settle(used)
    elapsed = time.perf_counter() - began
    for result in results:
        ADDITION.check(server.output_of(result))
    if len(used) != calls:
        raise WrongOutput(f"{calls} calls ran in {len(used)} containers")
    return elapsed
