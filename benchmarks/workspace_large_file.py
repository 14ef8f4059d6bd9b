"""A 200 MB file up, into a cell, out of it and down, and the server's memory meanwhile."""

import hashlib
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import psutil

from benchmarks.harness import Figure, Options, WrongOutput, server
from benchmarks.workspace import config
from gatecell.units import MIB

_MEGABYTES = 200


def measure(options: Options) -> Iterator[Figure]:
    settings = config({}) | {"workspaces": {"preloaded": 0}}
    with server.local(settings) as client, tempfile.TemporaryDirectory() as folder:
        source, copy, dice = Path(folder, "data"), Path(folder, "copy"), random.Random(0)
        expected = hashlib.sha256()
        with source.open("wb") as file:
            for _ in range(_MEGABYTES):
                file.write(piece := dice.randbytes(10**6))
                expected.update(piece)
        expected.update(b"x")

        def run(code: str, run_id: str = "run") -> None:
            server.output_of(client.execute("run_python", {"code": code}, run_id=run_id))

        run("open('data', 'w').write('x')", "warm-up")
        workspace, process = client.workspace("run"), psutil.Process(client.server_pid)
        before = peak = process.memory_info().rss
        steps: dict[str, Callable[[], object]] = {
            "upload": lambda: workspace.put(source),
            "into a cell": lambda: run("pass"),
            "into a cell and, changed, out": lambda: run("open('data', 'a').write('x')"),
            "download": lambda: workspace.get("data", copy),
        }
        with ThreadPoolExecutor(1) as thread:
            for name, step in steps.items():
                began, running = time.perf_counter(), thread.submit(step)
                while wait([running], 0.01).not_done:
                    peak = max(peak, process.memory_info().rss)
                running.result()
                yield Figure(name, _MEGABYTES / (time.perf_counter() - began), "MB/s")
        with copy.open("rb") as file:
            if hashlib.file_digest(file, "sha256").digest() != expected.digest():
                raise WrongOutput("the file did not come back as the cell left it")
    yield Figure("growth of the server's RSS at its peak", (peak - before) / MIB, "MiB", at_most=50)
