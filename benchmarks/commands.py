"""How soon `gatecell --help` and `gatecell call` finish, each as a new process."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Figure, Options, WrongOutput, server
from benchmarks.harness.doors import command, environment
from benchmarks.harness.load import ADDITION

_REFILL = 0.3


def measure(options: Options) -> Iterator[Figure]:
    with server.started(ADDITION.image) as gatecell:
        call = partial(command, "call", "run_python", f"code={ADDITION.code}")
        ways = {
            "Python alone": (partial(_python, "print('up')"), "up", None),
            "Python and gRPC alone": (partial(_python, "import grpc; print('up')"), "up", None),
            "gatecell --help": (partial(command, "--help"), "Commands:", 150),
            "gatecell call": (partial(call, client=gatecell.client), ADDITION.output, 300),
        }
        samples: dict[str, list[float]] = {name: [] for name in ways}
        for _ in range(1 + options.count(15)):
            for name, (run, proof, _) in ways.items():
                began = time.perf_counter()
                printed = run()
                samples[name].append(time.perf_counter() - began)
                if proof not in printed:
                    raise WrongOutput(f"{name} printed {printed!r}")
            time.sleep(_REFILL)
    for name, (*_, target) in ways.items():
        # The first round writes the bytecode.
        median = statistics.median(samples[name][1:])
        yield Figure(f"{name}, p50", 1000 * median, "ms", at_most=target)


def _python(code: str) -> str:
    return subprocess.check_output([sys.executable, "-c", code], env=environment(), text=True)
