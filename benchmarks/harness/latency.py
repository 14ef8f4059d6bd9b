"""One job's latency through gatecell and through each peer, in alternating rounds."""

import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from benchmarks import peers
from benchmarks.harness import server
from benchmarks.harness.figures import Figure, percentile
from benchmarks.harness.load import Job

# Refills run side by side when calls queue, so one alone takes longer than their rate suggests.
_MARGIN = 3


@dataclass(frozen=True)
class Latencies:
    """In seconds. `pause` is what was left between paced calls."""

    paced: list[float]
    unpaced: list[float]
    pause: float
    of_peers: dict[str, list[float]]

    def figures(self) -> Iterator[Figure]:
        paced = f"gatecell, {len(self.paced)} calls {self.pause * 1000:.0f} ms apart"
        unpaced = f"gatecell, {len(self.unpaced)} calls back to back"
        for name, samples in ((paced, self.paced), (unpaced, self.unpaced)):
            for percent in (50, 99):
                yield Figure(f"{name}, p{percent}", percentile(samples, percent) * 1000, "ms")
        for peer, samples in self.of_peers.items():
            yield Figure(f"{peer}, p50", percentile(samples, 50) * 1000, "ms")

    def lead_over(self, peer: str) -> float:
        return percentile(self.of_peers[peer], 50) / percentile(self.paced, 50)

    def lead_over_fastest(self, at_least: float) -> Figure:
        peer = min(self.of_peers, key=self.lead_over)
        return Figure(f"lead over the fastest peer, {peer}", self.lead_over(peer), "x", at_least)


def compare(job: Job, preload: Sequence[str], rounds: int, ours: int, theirs: int) -> Latencies:
    """Each round makes `ours` paced calls, and `theirs` through each peer."""
    paced: list[float] = []
    of_peers: dict[str, list[float]] = {peer: [] for peer in peers.ALL}
    with peers.started(job) as others, server.started(job.image, preload=preload) as gatecell:
        unpaced = gatecell.drive(job, gatecell.warm + max(ours, 12)).latencies
        pause = _MARGIN * statistics.mean(unpaced[gatecell.warm :])
        gatecell.settle()
        time.sleep(2 * pause)  # A running cell may still be importing its preloads.
        for _ in range(rounds):
            for _ in range(ours):
                paced += gatecell.drive(job, 1).latencies
                time.sleep(pause)
            for peer, samples in of_peers.items():
                samples += others.drive(peer, theirs).latencies
    return Latencies(paced, unpaced, pause, of_peers)
