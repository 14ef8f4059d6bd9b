"""Every setting of a cell's container, in the terms of the engine's API."""

import math
from collections.abc import Mapping
from typing import Any

from gatecell.cells.backend import Spec
from gatecell.guest import layout
from gatecell.units import KIB, MIB

_NOBODY = 65534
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


def container(spec: Spec, labels: Mapping[str, str]) -> dict[str, Any]:
    return {
        "Image": spec.image.with_guest,
        "Labels": dict(labels),
        # Nothing that the image declares runs, and nothing of the server's environment enters.
        "Entrypoint": ["python3", layout.BOOT, *spec.preload],
        "Cmd": [],
        "Healthcheck": {"Test": ["NONE"]},
        "User": f"{_NOBODY}:{_NOBODY}",
        "WorkingDir": "/",
        "Env": _environment(spec),
        # One stream. When the server's end closes, for any reason, the guest exits.
        "OpenStdin": True,
        "StdinOnce": True,
        "AttachStdin": True,
        "AttachStdout": True,
        "AttachStderr": True,
        "Tty": False,
        "NetworkDisabled": True,
        "HostConfig": {
            "AutoRemove": True,
            "Init": False,
            "LogConfig": {"Type": "none"},
            # Loopback only. The guest answers for `localhost` on port 53.
            "NetworkMode": "none",
            "Sysctls": {"net.ipv4.ip_unprivileged_port_start": "0"},
            # No privilege, and no way to gain one.
            "Privileged": False,
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges", f"seccomp={spec.seccomp}"],
            "IpcMode": "none",  # Private, and without the engine's own /dev/shm.
            # Nothing writable but memory. A declared volume would be a folder on the host's disk.
            "ReadonlyRootfs": True,
            "Tmpfs": {
                **dict.fromkeys(spec.image.volumes, "ro,size=4k"),
                layout.WORKSPACE: _scratch(spec.disk, "exec,mode=755"),
                layout.HOME: _scratch(spec.disk, "exec,mode=1777"),
                layout.SHARED_MEMORY: _scratch(min(spec.disk, 64 * MIB), "noexec,mode=1777"),
            },
            # The caps. Swap equal to memory means no swap.
            "NanoCpus": round(spec.cpus * 1e9),
            "Memory": spec.memory,
            "MemorySwap": spec.memory,
            "PidsLimit": spec.pids,
            "Ulimits": [
                {"Name": "nofile", "Soft": 4096, "Hard": 4096},
                {"Name": "core", "Soft": 0, "Hard": 0},
                {"Name": "msgqueue", "Soft": 0, "Hard": 0},
            ],
        },
    }


def _scratch(size: int, options: str) -> str:
    inodes = max(size // (4 * KIB), 1024)
    return f"rw,nosuid,nodev,{options},size={size},nr_inodes={inodes},uid={_NOBODY},gid={_NOBODY}"


def _environment(spec: Spec) -> list[str]:
    # Libraries size their pools by the host's cores, which would spend the pids on idle threads.
    unless_set = dict.fromkeys(_THREAD_POOLS, str(math.ceil(spec.cpus))) | {"LANG": "C.UTF-8"}
    return [
        *(
            f"{name}={value}"
            for name, value in unless_set.items()
            if name not in spec.image.variables
        ),
        f"HOME={layout.HOME}",
        "PYTHONUNBUFFERED=1",  # What a tool printed before it was killed is kept.
        "LD_PRELOAD",  # A bare name unsets it.
    ]
