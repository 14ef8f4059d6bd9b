"""Memory of an idle cell without preloads, and of the server."""

import time
from collections.abc import Iterator

import psutil

from benchmarks.harness import Figure, Options, Skipped, server
from benchmarks.harness.load import ADDITION
from gatecell.units import MIB

_CELLS = 8


def measure(options: Options) -> Iterator[Figure]:
    with server.started(ADDITION.image, warm=_CELLS) as gatecell:
        gatecell.drive(ADDITION, options.count(40))
        gatecell.settle()
        time.sleep(1)  # For the last guests to finish starting.
        process = psutil.Process(gatecell.client.server_pid)
        resident = process.memory_info().rss
        cells = [cell["Id"] for cell in gatecell.cells()]
        proportional = sum(_proportional(gatecell, cell) for cell in cells) / len(cells)
        kernel = sum(_kernel(gatecell, cell) for cell in cells) / len(cells)

    yield Figure(f"each of {_CELLS} idle cells: processes and shim, PSS", proportional / MIB, "MiB")
    yield Figure("each: kernel memory charged to its cgroup", kernel / MIB, "MiB")
    yield Figure("each: all in", (proportional + kernel) / MIB, "MiB", at_most=20)
    yield Figure("the server after its calls, RSS", resident / MIB, "MiB", at_most=150)


def _proportional(gatecell: server.Server, cell: str) -> int:
    """PSS counts a shared page once, split between those who share it."""
    try:
        shim = psutil.Process(gatecell.api.inspect_container(cell)["State"]["Pid"]).parent()
        if shim and cell in " ".join(shim.cmdline()):
            # The worker and its holder are one address space, which each reports in full.
            spaces = {each.memory_info(): each for each in (shim, *shim.children(True))}
            return sum(each.memory_full_info().pss for each in spaces.values())
    except psutil.Error:
        pass
    raise Skipped("it reads the cells' processes, which takes root on the engine's own machine")


def _kernel(gatecell: server.Server, cell: str) -> int:
    """What the cgroup is charged beyond its processes' own pages and the page cache."""
    memory = gatecell.api.stats(cell, stream=False, one_shot=True)["memory_stats"]
    # The names of cgroup v1, then those of v2.
    pages = sum(memory["stats"].get(kind, 0) for kind in ("rss", "cache", "anon", "file"))
    return memory["usage"] - pages
