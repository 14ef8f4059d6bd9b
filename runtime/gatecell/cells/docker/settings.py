"""Every setting of a cell's container, in the terms of the engine's API."""

from collections.abc import Mapping, Sequence
from typing import Any

from gatecell.cells import inside
from gatecell.cells.backend import Spec
from gatecell.cells.inside import NOBODY, ULIMITS
from gatecell.config.profiles import Limits
from gatecell.guest import layout
from gatecell.units import GIB

SCRATCH = {
    layout.WORKSPACE: "exec,mode=755",
    layout.HOME: "exec,mode=1777",
    layout.SHARED_MEMORY: "noexec,mode=1777",
}
KEEPS_OUTPUT = {"AutoRemove": False, "LogConfig": {"Type": "json-file"}}

# gVisor has threads of its own, and some for each of the tool's.
_GVISOR_THREADS, _GVISOR_THREADS_EACH = 256, 8


def container(spec: Spec, labels: Mapping[str, str]) -> dict[str, Any]:
    gvisor = spec.runtime == "runsc"
    memory = inside.memory_cap(spec)
    variables = [f"{name}={value}" for name, value in inside.variables(spec).items()]
    return {
        "Image": spec.image.with_guest,
        "Labels": dict(labels),
        # Nothing that the image declares runs, and nothing of the server's environment enters.
        "Entrypoint": [*spec.image.python, layout.BOOT, *spec.preload],
        "Cmd": [],
        "Healthcheck": {"Test": ["NONE"]},
        "User": f"{NOBODY}:{NOBODY}",
        "WorkingDir": "/",
        "Env": [*variables, "LD_PRELOAD"],  # A bare name unsets it.
        # One stream. When the server's end closes, for any reason, the guest exits.
        "OpenStdin": True,
        "StdinOnce": True,
        "AttachStdin": True,
        "AttachStdout": True,
        "AttachStderr": True,
        "Tty": False,
        "StopSignal": "SIGKILL",  # The guest takes no SIGTERM, and a stopping engine would wait.
        # This spares the engine much work, but runsc then finds no loopback to take over.
        "NetworkDisabled": not gvisor,
        "HostConfig": {
            # Named, since the engine's default may be one that adds devices or drops limits.
            "Runtime": spec.runtime,
            "AutoRemove": True,
            "Init": False,
            "LogConfig": {"Type": "none"},
            # Loopback only. The guest answers for `localhost` on port 53.
            "NetworkMode": "none",
            "Dns": ["127.0.0.1"],
            "DnsSearch": ["."],
            "Sysctls": {"net.ipv4.ip_unprivileged_port_start": "0"},
            # No privilege, and no way to gain one.
            "Privileged": False,
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges", f"seccomp={spec.seccomp}"],
            "IpcMode": "none",  # Private, and without the engine's own /dev/shm.
            "CgroupnsMode": "private",  # The guest reads the cell's own counters.
            # Nothing writable but memory. The image declares no volume that these do not cover.
            "ReadonlyRootfs": True,
            "Tmpfs": {
                path: _scratch(size, SCRATCH[path])
                for path, size in inside.scratch_sizes(spec.disk).items()
            },
            # The caps. Swap equal to memory means no swap.
            "NanoCpus": round(spec.cpus * 1e9),
            "Memory": memory,
            "MemorySwap": memory,
            # The host's cap would crash gVisor, which counts `nproc` for this cell alone. Under
            # runc, all cells would share that count.
            "PidsLimit": _GVISOR_THREADS + _GVISOR_THREADS_EACH * spec.pids
            if gvisor
            else spec.pids,
            "Ulimits": [
                {"Name": name, "Soft": most, "Hard": most}
                for name, most in (ULIMITS | {"nproc": spec.pids} if gvisor else ULIMITS).items()
            ],
        },
    }


def errand(image: str, argv: Sequence[str]) -> dict[str, Any]:
    """A container that runs our own code while an image is prepared. Its root may be written."""
    return {
        "Image": image,
        "Entrypoint": list(argv),
        "Cmd": [],
        "Healthcheck": {"Test": ["NONE"]},
        "User": f"{NOBODY}:{NOBODY}",
        "WorkingDir": "/",
        "Env": ["LD_PRELOAD="],
        "HostConfig": {
            **KEEPS_OUTPUT,
            "Runtime": "runc",
            "NetworkMode": "none",
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "Memory": GIB,
            "PidsLimit": 256,
        },
    }


def _scratch(size: int, options: str) -> str:
    inodes = Limits.model_construct(disk=size).paths
    return f"rw,nosuid,nodev,{options},size={size},nr_inodes={inodes},uid={NOBODY},gid={NOBODY}"
