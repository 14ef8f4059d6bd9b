"""How many cells the engine can hold, and whether this machine can take on more work."""

import time
from collections.abc import Mapping
from pathlib import Path

import psutil

from gatecell.cells.backend import Machine
from gatecell.config.base import Mistake
from gatecell.config.profiles import Profile
from gatecell.units import MIB, format_size

# Most tools wait more than they compute, and the engine and this server need memory too.
_CELLS_PER_CPU = 8
_MEMORY_SHARE = 0.8
_LEAST_FREE = 64 * MIB

CLUSTER = Machine(cpus=4, memory=0)
"""Its scheduler decides what fits. `cpus` only paces how many cells start at once."""
_CELLS_ON_A_CLUSTER = 16


def check_fit(profile: Profile, machine: Machine) -> None:
    if machine is CLUSTER:
        return
    limits = profile.limits
    if limits.cpus > machine.cpus:
        problem = f"the engine has {machine.cpus} CPUs: ask for no more than that"
        raise Mistake(problem, "limits", "cpus")
    if limits.memory > machine.memory:
        problem = f"the engine has {format_size(machine.memory)} of memory: ask for less than that"
        raise Mistake(problem, "limits", "memory")


def default_cells(profiles: Mapping[str, Profile], machine: Machine) -> int:
    """So many that all can use their whole memory at once, and the CPUs are not swamped."""
    largest = max((profile.limits.memory for profile in profiles.values()), default=1)
    warm = sum(profile.warm for profile in profiles.values())
    if machine is CLUSTER:
        return max(_CELLS_ON_A_CLUSTER, 2 * warm)
    by_memory = int(machine.memory * _MEMORY_SHARE) // largest
    return max(1, min(by_memory, max(machine.cpus * _CELLS_PER_CPU, warm + machine.cpus)))


class Pressure:
    """Watches the memory of this machine and the disk under `state`, at most once a second."""

    def __init__(self, state: Path) -> None:
        self._state = state.absolute()
        self._next_look = 0.0
        self._shortage: str | None = None

    def shortage(self) -> str | None:
        if time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + 1
            folder = next(path for path in (self._state, *self._state.parents) if path.exists())
            free = {
                "memory": psutil.virtual_memory().available,
                "disk space": psutil.disk_usage(str(folder)).free,
            }
            self._shortage = next((name for name in free if free[name] < _LEAST_FREE), None)
        return self._shortage
