"""A warm call on Kubernetes beside one on Docker, and what a pod costs.

It runs only under `scripts/cluster run`, whose node and control plane share this machine.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import psutil

from benchmarks.harness import Figure, Options, Skipped, percentile, server
from benchmarks.harness.load import ADDITION, drive
from gatecell.client.embedded import LocalClient
from gatecell.units import MIB
from tests.cluster.namespace import FOLDER, ON_A_CLUSTER, Namespace, new_namespace
from tests.harness import eventually

_WARM = 4
_AT_ONCE = 8
_QUIET = 1.0


def measure(options: Options) -> Iterator[Figure]:
    if not ON_A_CLUSTER:
        raise Skipped("there is no cluster. Run this under `scripts/cluster run`.")
    with new_namespace() as namespace:
        yield from _warm_calls(namespace, options.count(6))
        yield from _pods(namespace, options.count(16))


def _warm_calls(namespace: Namespace, rounds: int) -> Iterator[Figure]:
    """A round empties a full pool, so all but its first call compete with removal and refill."""
    with (
        server.started(ADDITION.image, _WARM) as docker,
        server.local(_config(namespace, _WARM)) as pods,
    ):
        found: dict[str, list[list[float]]] = {"Docker": [], "Kubernetes": []}
        for _ in range(rounds):
            _settle(namespace, _WARM)
            found["Docker"].append(docker.drive(ADDITION, _WARM).latencies)
            docker.settle()
            time.sleep(_QUIET / 2)
            found["Kubernetes"].append(_calls(pods, _WARM))
        memory = psutil.Process(pods.server_pid).memory_info().rss
    for which, calls in (("first call", slice(1)), ("next calls", slice(1, None))):
        medians = {
            name: percentile((each for one in found[name] for each in one[calls]), 50)
            for name in found
        }
        for name, median in medians.items():
            yield Figure(f"{name}, {which} of a full pool, p50", median * 1000, "ms")
        ratio = medians["Kubernetes"] / medians["Docker"]
        yield Figure(f"Kubernetes over Docker, {which}", ratio, "x", at_most=3)
    yield Figure("the server's memory", memory / MIB, "MiB")


def _pods(namespace: Namespace, count: int) -> Iterator[Figure]:
    with server.local(_config(namespace, 0)) as pods:
        yield Figure("a call that waits for a pod, p50", percentile(_calls(pods, 3), 50), "s")
        _settle(namespace, 0)
        node = psutil.Process(int((FOLDER / "pid").read_text()))
        parts = {"the cluster": node, "the server": psutil.Process(pods.server_pid)}
        before = {name: _cpu(part) for name, part in parts.items()}
        time.sleep(3)
        idle = {name: (_cpu(part) - before[name]) / 3 for name, part in parts.items()}
        before, began = {name: _cpu(part) for name, part in parts.items()}, time.monotonic()
        _calls(pods, count, _AT_ONCE)
        rate = count / (time.monotonic() - began)
        _settle(namespace, 0)
        for name, part in parts.items():
            used = _cpu(part) - before[name] - idle[name] * (time.monotonic() - began)
            yield Figure(f"CPU of {name} for one pod's life", used / count * 1000, "ms")
            yield Figure(f"CPU of {name} with no call", idle[name], "cores")
        yield Figure(f"calls with no warm cell, {_AT_ONCE} at once", rate, "/s")


def _config(namespace: Namespace, warm: int) -> dict[str, Any]:
    return {
        "kubernetes": namespace.section,
        "profiles": {"python": {"image": ADDITION.image, "warm": warm}},
        "tools": {"run_python": {"builtin": "run_python", "tier": "write"}},
        "callers": {"agent": {"tools": ["run_python"], **server.UNHINDERED}},
    }


def _calls(client: LocalClient, count: int, at_once: int = 1) -> list[float]:
    def call() -> str:
        return server.output_of(client.execute("run_python", {"code": ADDITION.code}))

    return drive(call, ADDITION, count, at_once).latencies


def _settle(namespace: Namespace, warm: int) -> None:
    def full() -> bool:
        time.sleep(_QUIET / 2)
        cells = namespace.cells().values()
        return [cell["status"]["phase"] for cell in cells] == ["Running"] * warm

    eventually(full, 120)
    time.sleep(_QUIET)


def _cpu(root: psutil.Process) -> float:
    """Of a process and all beneath it, living or waited for."""
    total = 0.0
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total
