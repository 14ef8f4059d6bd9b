"""Times a job, and checks its output. The peers' process uses this too: standard library only."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from benchmarks.harness.figures import WrongOutput


class Job(NamedTuple):
    """A Python program, the image that it runs in, and all that it prints."""

    image: str
    code: str
    output: str

    def check(self, output: str) -> None:
        if output != self.output:
            raise WrongOutput(f"expected {self.output!r}, got {output!r}")


class Timing(NamedTuple):
    latencies: list[float]
    elapsed: float


ADDITION = Job("gatecell/python", "print(1+1)", "2\n")


def drive(run: Callable[[], str], job: Job, calls: int, at_once: int = 1) -> Timing:
    """Makes `calls` calls of `run`, which returns what the job printed."""

    def timed(_: int) -> float:
        began = time.perf_counter()
        output = run()
        latency = time.perf_counter() - began
        job.check(output)
        return latency

    began = time.perf_counter()
    with ThreadPoolExecutor(at_once) as threads:
        latencies = list((threads.map if at_once > 1 else map)(timed, range(calls)))
    return Timing(latencies, time.perf_counter() - began)
