"""The latency of print(1+1) with a warm pool."""

from collections.abc import Iterator

from benchmarks import peers
from benchmarks.harness import Figure, Options, latency, percentile
from benchmarks.harness.load import ADDITION


def measure(options: Options) -> Iterator[Figure]:
    # With 200 paced calls, p99 is the third slowest.
    found = latency.compare(ADDITION, (), rounds=options.count(8), ours=25, theirs=5)
    yield from found.figures()
    yield found.lead_over_fastest(at_least=15)
    yield Figure("lead over docker run", found.lead_over(peers.DOCKER_RUN), "x", at_least=50)
    tail = percentile(found.paced, 99) / percentile(found.paced, 50)
    yield Figure("paced p99 over p50", tail, "x", at_most=4)
