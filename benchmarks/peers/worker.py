"""Runs one job through each peer on request. Timing here leaves the pipe out of their figures."""

import asyncio
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import docker
import epicbox
from autogen_core import CancellationToken
from autogen_core.code_executor import CodeBlock
from autogen_ext.code_executors.docker import DockerCommandLineCodeExecutor

from benchmarks.harness.load import Job, drive
from benchmarks.peers import AUTOGEN, DOCKER_RUN, EPICBOX

Runner = Iterator[Callable[[], str]]


@contextmanager
def through_autogen(job: Job) -> Runner:
    executor = DockerCommandLineCodeExecutor(job.image, stop_container=False)
    blocks = [CodeBlock(job.code, "python")]
    with asyncio.Runner() as loop:
        loop.run(executor.start())
        try:
            yield lambda: loop.run(executor.execute_code_blocks(blocks, CancellationToken())).output
        finally:
            # The executor's own stop waits ten seconds for a shell that ignores SIGTERM.
            docker.from_env().api.remove_container(executor.container_name, force=True)


@contextmanager
def through_epicbox(job: Job) -> Runner:
    epicbox.configure([epicbox.Profile("job", job.image)], os.environ["DOCKER_HOST"])
    command = shlex.join(["python3", "-c", job.code])
    limits = {"cputime": 30, "realtime": 60, "memory": 512}
    yield lambda: epicbox.run("job", command, limits=limits)["stdout"].decode()


@contextmanager
def through_docker_run(job: Job) -> Runner:
    command = ["docker", "run", "--rm", "--network=none", job.image, "python3", "-c", job.code]
    yield lambda: subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True)


PEERS = {AUTOGEN: through_autogen, EPICBOX: through_epicbox, DOCKER_RUN: through_docker_run}


def main() -> None:
    job = Job(*sys.argv[1:])
    ready = {}
    with ExitStack() as stack:
        for line in sys.stdin:
            peer, calls, at_once = json.loads(line)
            if peer not in ready:
                ready[peer] = stack.enter_context(PEERS[peer](job))
                # A first call pays for imports and cold caches.
                drive(ready[peer], job, 1)
            print(json.dumps(drive(ready[peer], job, calls, at_once)), flush=True)


if __name__ == "__main__":
    # epicbox closes a socket under its response, and Python would print that at each call.
    sys.unraisablehook = lambda _: None
    main()
