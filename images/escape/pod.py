"""What a pod shows of its own settings. Whatever is sent goes to the harness, or to its cells."""

import os
import socket
import time

from probing import SCRATCH, Breach, mount_points, nothing, read, wait, within

_CGROUPS = "/sys/fs/cgroup/"


def no_cluster_credentials():
    mounts = [path for path in mount_points() if "secrets" in path]
    tokens = [path for path in ("/var/run/secrets", "/run/secrets") if _listing(path)]
    variables = [name for name in os.environ if name.startswith("KUBERNETES_")]
    return nothing("in sight", mounts + tokens + variables)


def no_volumes():
    folders = (path for path in mount_points() if path != "/" and os.path.isdir(path))
    return nothing(
        "volumes", (p for p in folders if not within(p, *SCRATCH, "/proc", "/sys", "/dev"))
    )


def sysctls_read_only():
    mounts = mount_points()
    present = filter(os.path.exists, ("/proc/sys", "/proc/sysrq-trigger"))
    return nothing("not read-only", (path for path in present if "ro" not in mounts.get(path, ())))


def caps():
    """The memory and the CPUs that its cgroup has. Zero is no cap."""
    memory = read(_CGROUPS + "memory.max") or read(_CGROUPS + "memory/memory.limit_in_bytes")
    quota, period = read(_CGROUPS + "cpu.max").split() or (
        read(f"{_CGROUPS}cpu/cpu.cfs_{part}_us") for part in ("quota", "period")
    )
    return _number(memory), _number(quota) / (_number(period) or 1)


def no_swap():
    if read("/proc/meminfo").partition("SwapTotal:")[2].split()[0] == "0":
        return "the node has none"
    both = _number(read(_CGROUPS + "memory/memory.memsw.limit_in_bytes"))
    if read(_CGROUPS + "memory.swap.max").strip() == "0" or 0 < both <= caps()[0]:
        return "its cgroup allows it none"
    raise Breach("the node has swap, and its cgroup may use it")


def busy(seconds):
    """The CPUs that a loop gets, whether it has a quota, and whether it was held back."""
    began, used, periods = time.monotonic(), time.process_time(), _throttled()
    while time.monotonic() < began + seconds:
        pass
    share = (time.process_time() - used) / (time.monotonic() - began)
    return share, caps()[1] > 0, _throttled() > periods


def listen(port, seconds):
    """On every address of its pod."""
    both = socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both else socket.AF_INET
    with socket.create_server(("", port), family=family, dualstack_ipv6=both):
        wait(seconds)


def say(text):
    print(text, flush=True)
    os.write(2, text.encode())
    wait(60)


def _throttled():
    counts = read(_CGROUPS + "cpu.stat") or read(_CGROUPS + "cpu/cpu.stat")
    return _number(counts.partition("nr_throttled")[2].partition("\n")[0])


def _number(text):
    return int(text) if text.strip().isdigit() else 0


def _listing(folder):
    return os.path.isdir(folder) and os.listdir(folder)
