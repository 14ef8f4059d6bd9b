"""Other ways to run a program in a container, timed in a process and environment of their own.

This side starts that process and asks it for timings; `worker` is what runs there.
"""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks import CHECKOUT, TOOLS
from benchmarks.harness.figures import WrongOutput
from benchmarks.harness.load import Job, Timing

AUTOGEN = "AutoGen (reuses its container)"
EPICBOX = "epicbox"
DOCKER_RUN = "docker run"
ALL = (AUTOGEN, EPICBOX, DOCKER_RUN)


class Peers:
    def __init__(self, worker: subprocess.Popen[str]) -> None:
        assert worker.stdin
        assert worker.stdout
        self._requests, self._answers = worker.stdin, worker.stdout

    def drive(self, peer: str, calls: int, at_once: int = 1) -> Timing:
        print(json.dumps([peer, calls, at_once]), file=self._requests, flush=True)
        answer = self._answers.readline()
        if not answer:
            raise WrongOutput(f"{peer} failed, as shown above")
        return Timing(*json.loads(answer))


@contextmanager
def started(job: Job) -> Iterator[Peers]:
    from gatecell.cells import engine  # The worker imports this module, and has no gatecell.

    requirements = "benchmarks/peers/requirements.txt"
    install = ["scripts/venv", str(TOOLS / "peers"), requirements, "-r", requirements]
    subprocess.run(install, cwd=CHECKOUT, check=True)
    with subprocess.Popen(
        [TOOLS / "peers/bin/python", "-m", "benchmarks.peers.worker", *job],
        cwd=CHECKOUT,
        env=os.environ | {"DOCKER_HOST": str(engine.endpoint())},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as worker:
        yield Peers(worker)
