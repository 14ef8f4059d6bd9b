"""What a cell is like inside, whatever runs it: its folders, its variables and its guest."""

import hashlib
import math
from functools import cache
from pathlib import Path

from gatecell import guest
from gatecell.cells.backend import Spec
from gatecell.guest import layout
from gatecell.units import MIB

NOBODY = 65534
# The kernel gives a core to the host's crash reporter under a limit of 0, but not under one of 1.
ULIMITS = {"nofile": 4096, "core": 1, "msgqueue": 0}
GVISOR_MEMORY = 48 * MIB
"""gVisor's own kernel lives in the cell's cgroup."""

_THREAD_POOLS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "RAYON_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
    "GOMAXPROCS",
    "PYTHON_CPU_COUNT",
)


def memory_cap(spec: Spec) -> int:
    return spec.memory + GVISOR_MEMORY * (spec.runtime == "runsc")


def scratch_sizes(disk: int) -> dict[str, int]:
    """Files are memory. All three fit in twice `disk`, with room left for the tool itself."""
    shared = min(disk // 4, 64 * MIB)
    return {layout.WORKSPACE: disk, layout.HOME: disk // 2, layout.SHARED_MEMORY: shared}


def variables(spec: Spec) -> dict[str, str]:
    # Libraries size their pools by the host's cores, which would spend the pids on idle threads.
    unless_set = dict.fromkeys(_THREAD_POOLS, str(math.ceil(spec.cpus))) | {"LANG": "C.UTF-8"}
    return {
        **{name: value for name, value in unless_set.items() if name not in spec.image.variables},
        "HOME": layout.HOME,
        "PYTHONUNBUFFERED": "1",  # What a tool printed before it was killed is kept.
        **({"GATECELL_CPUS": str(spec.cpus)} if spec.runtime == "runsc" else {}),
    }


@cache
def guest_sources() -> dict[str, bytes]:
    files = sorted(Path(guest.__file__).parent.glob("*.py"))
    return {file.name: file.read_bytes() for file in files}


@cache
def guest_version() -> str:
    """The two ends of a stream must be of one version, since nothing else is negotiated."""
    return hashlib.sha256(repr(guest_sources()).encode()).hexdigest()[:16]
