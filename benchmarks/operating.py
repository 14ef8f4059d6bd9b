"""What an operator waits for, with a usual config and audit log, and with ten times either."""

import asyncio
import os
import signal
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

import gatecell
from benchmarks import TOOLS
from benchmarks.harness import Figure, Options, WrongOutput, deployment
from benchmarks.harness.doors import command
from benchmarks.harness.server import output_of
from gatecell.store.audit import chain
from gatecell.store.database import Store
from gatecell.store.transaction import Transaction
from gatecell.units import MIB

_TOOLS, _RECORDS = 100, 20_000
_PATIENCE = 120
_AUDIT = {
    "tail": "arguments=",
    "tail --call 0": "call=0",
    "tail --subject user-0": "user-0",
    "refusals": "1 refused",
    "export": '"proof"',
    "checkpoint": '"hash"',
    "verify": "intact",
    "erase --subject user-0": "Erased",
    "compact": "",
}
"""Each command, with a text that it must print."""


def measure(options: Options) -> Iterator[Figure]:
    TOOLS.mkdir(exist_ok=True)
    with TemporaryDirectory(prefix="state-", dir=TOOLS) as name:
        for times in (1, 10):
            (folder := Path(name, str(times))).mkdir()
            yield from _with_tools(folder, times * _TOOLS)
            yield from _with_records(folder, times * options.count(_RECORDS))


def _with_tools(folder: Path, tools: int) -> Iterator[Figure]:
    config, figures = folder / "many.yaml", []
    timed = partial(_timed, figures, f"{tools:,} tools")
    deployment.write_config(config, tools)
    command("policy", "--help")  # Writes the bytecode.
    with timed("policy check"):
        _require("find_0", command("policy", "check", "--config", config))
    with timed("start-up"):
        server = gatecell.local(config)
    with server:
        resident = psutil.Process(server.server_pid).memory_info().rss
        deployment.write_config(config, tools + 1)
        waits, deadline = [], time.monotonic() + _PATIENCE
        with timed("reload"):
            os.kill(server.server_pid, signal.SIGHUP)
            while len(server.list_tools()) == tools:
                if time.monotonic() > deadline:
                    raise WrongOutput("the config was not reloaded")
                time.sleep(0.05)
                began = time.perf_counter()
                _require("not available", server.execute("absent").message)
                waits.append(time.perf_counter() - began)
    yield from figures
    yield Figure(f"{tools:,} tools: the slowest refusal meanwhile", 1000 * max(waits), "ms")
    yield Figure(f"{tools:,} tools: the idle server, RSS", resident / MIB, "MiB")


def _with_records(folder: Path, records: int) -> Iterator[Figure]:
    config, state, figures = folder / "few.yaml", folder / "state", []
    timed = partial(_timed, figures, f"{records:,} records")
    deployment.write_config(config, 3)
    asyncio.run(_fill(state, records))
    with timed("start-up"):
        server = gatecell.local(config, state=state)
    with server:
        server.open_run("run-0", subject="user-0")
        for _ in range(2):
            time.sleep(0.5)  # For a warm cell.
            began = time.perf_counter()
            output_of(server.execute("count", {"text": ""}))
        figures.append(Figure(f"{records:,} records: a call", _since(began), "ms"))
    command("audit", "--help")  # Writes the bytecode.
    for words, proof in _AUDIT.items():
        with timed(f"audit {words}"):
            printed = command("audit", *words.split(), "--state", state, "--config", config)
        _require(proof, printed)
    yield from figures


async def _fill(state: Path, records: int) -> None:
    """A chain that verifies: runs of 50 records, each with one refusal and an end user."""
    arguments = '{"code": "import csv\\nprint(len(list(csv.reader(open(\'orders.csv\')))))"}'

    def append(tx: Transaction) -> None:
        for n in range(records):
            about = chain.About("agent", f"run-{n // 50}", str(n), "run_python", f"user-{n // 50}")
            outcome = "allowed" if n % 50 else "blocked"
            chain.append(tx, chain.Kind.DECISION, about, outcome, arguments=arguments)

    with closing(Store(state)) as store:
        await store.write(append)


@contextmanager
def _timed(figures: list[Figure], size: str, name: str) -> Iterator[None]:
    began = time.perf_counter()
    yield
    figures.append(Figure(f"{size}: {name}", _since(began), "ms"))


def _since(began: float) -> float:
    return 1000 * (time.perf_counter() - began)


def _require(proof: str, printed: str) -> None:
    if proof not in printed:
        raise WrongOutput(f"expected {proof!r} in {printed!r:.200}")
