"""A call that edits one file of a large workspace, against a bare `docker run`."""

import itertools
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure, Options, percentile, server
from benchmarks.harness.load import ADDITION, Job, drive

_FILE_SIZE = 10_000
_PER_FOLDER = 50
_SIZES = {5_000: {}, 50_000: {"disk": "1GiB", "memory": "2GiB"}}
_EDIT = Job(ADDITION.image, "print(open('0/0', 'a').write('x'))", "1\n")
# A new name makes the guest look at every path.
_CREATE = Job(ADDITION.image, "import tempfile; tempfile.mkstemp(dir='0'); print(1)", "1\n")


def measure(options: Options) -> Iterator[Figure]:
    for files, limits in itertools.islice(_SIZES.items(), 1 if options.quick else None):
        yield from _of_size(files, limits, options.count(3 if limits else 8))


def config(limits: dict[str, str]) -> dict[str, object]:
    return {
        "profiles": {"python": {"image": ADDITION.image, "limits": limits}},
        "tools": {"run_python": {"builtin": "run_python", "tier": "write"}},
        "callers": {"agent": {"tools": ["run_python"], **server.UNHINDERED}},
    }


def _of_size(files: int, limits: dict[str, str], rounds: int) -> Iterator[Figure]:
    label, has_targets = f"{files:,} files, {files * _FILE_SIZE // 10**6} MB", not limits
    with server.local(config(limits)) as client:
        with tempfile.TemporaryDirectory() as folder:
            _fill(Path(folder), files)
            began = time.perf_counter()
            client.workspace("run").put(folder)
            yield Figure(f"{label}: upload", (time.perf_counter() - began) * 1000, "ms")

        def latencies(job: Job, calls: int) -> list[float]:
            def call() -> str:
                result = client.execute("run_python", {"code": job.code}, run_id="run")
                return server.output_of(result)

            return drive(call, job, calls).latencies

        unpaced = latencies(_EDIT, rounds + 1)[1:]
        pause = 1 + 1.5 * percentile(unpaced, 50)
        paced: dict[Job, list[float]] = {_EDIT: [], _CREATE: []}
        bare: list[float] = []
        for _ in range(rounds):
            time.sleep(pause)
            bare += drive(_docker_run, ADDITION, 1).latencies
            paced[_EDIT] += latencies(_EDIT, 1)
            time.sleep(pause)
            paced[_CREATE] += latencies(_CREATE, 1)

    yardstick = percentile(bare, 50)
    yield Figure("docker run of print(1+1), p50", yardstick * 1000, "ms")
    for name, samples, most in (
        ("edit a file, preloaded", paced[_EDIT], 0.2),
        ("make a file, preloaded", paced[_CREATE], None),
        ("edit a file, back to back", unpaced, 3),
    ):
        median = percentile(samples, 50)
        yield Figure(f"{label}: {name}, p50", median * 1000, "ms")
        target = most if has_targets else None
        yield Figure("as a share of docker run", median / yardstick, "x", at_most=target)


def _fill(root: Path, files: int) -> None:
    dice = random.Random(0)
    for number in range(files):
        folder = root / str(number // _PER_FOLDER)
        folder.mkdir(exist_ok=True)
        (folder / str(number % _PER_FOLDER)).write_bytes(dice.randbytes(_FILE_SIZE))


def _docker_run() -> str:
    words = ["docker", "run", "--rm", "--network=none", ADDITION.image, "python3", "-c"]
    return subprocess.check_output([*words, ADDITION.code], text=True)
