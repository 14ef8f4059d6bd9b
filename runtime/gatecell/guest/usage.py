"""What the tool used and which caps it met, from the cell's own cgroup (v1 or v2)."""

from __future__ import annotations

import os

from . import kernel, layout, wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .sampled import Sampled

_REFUSED_FORK = (
    b"can't start new thread",
    b"can't fork",
    b"Cannot fork",
    b"fork: Resource temporarily unavailable",
    b"failed to create new OS thread",
    b"unable to create native thread",
)
user_pids_cap = 0
"""In a pod the cap is RLIMIT_NPROC, not the cgroup's."""


def meter(worker: int) -> Usage | Sampled:
    if not kernel.is_gvisor():
        return Usage()
    from .sampled import Sampled

    return Sampled(worker)


def user_pids_hit(threads: int, cap: int, complaint: bytes) -> int:
    """Nothing counts the forks that RLIMIT_NPROC refuses, and a tool can meet it and end unseen."""
    return wire.HIT_PIDS * (threads >= cap or any(words in complaint for words in _REFUSED_FORK))


def disk_hit() -> int:
    disks = map(os.statvfs, (layout.WORKSPACE, layout.HOME, layout.SHARED_MEMORY))
    # gVisor counts no files, and reports none as free.
    return wire.HIT_DISK * any(not d.f_bavail or (d.f_files and not d.f_favail) for d in disks)


class _Counter:
    """A number in the first of `sources` that exists: a file, and the word before the number."""

    def __init__(self, root: str, *sources: tuple[str, bytes]) -> None:
        self.fd = -1
        for name, self.key in sources:
            try:
                self.fd = os.open(f"{root}/{name}", os.O_RDONLY)
                break
            except OSError:
                continue

    def read(self) -> int:
        if self.fd < 0:
            return 0
        words = os.pread(self.fd, 4096, 0).split()
        if not self.key:
            return int(words[0])
        return int(words[words.index(self.key) + 1]) if self.key in words else 0


class Usage:
    """Counts from the moment that it is made, so that start-up and preloads are left out."""

    def __init__(self, root: str = "/sys/fs/cgroup") -> None:
        self._cpu = _Counter(root, ("cpu.stat", b"usage_usec"), ("cpuacct/cpuacct.usage", b""))
        self._peak = _Counter(root, ("memory.peak", b""), ("memory/memory.max_usage_in_bytes", b""))
        self._throttled = _Counter(
            root, ("cpu.stat", b"nr_throttled"), ("cpu/cpu.stat", b"nr_throttled")
        )
        self._kills = _Counter(
            root, ("memory.events", b"oom_kill"), ("memory/memory.oom_control", b"oom_kill")
        )
        self._refused_forks = _Counter(root, ("pids.events", b"max"), ("pids/pids.events", b"max"))
        self._cpu_before = self._cpu.read()
        self._threads = 0
        if user_pids_cap:
            self._pids = _Counter(root, ("pids.current", b""), ("pids/pids.current", b""))
            self._most_pids = _Counter(root, ("pids.peak", b""), ("pids/pids.peak", b""))
            self._most_pids_before = self._most_pids.read()  # The runtime's own threads count.
        self._throttled_before = self._throttled.read()

    def begin(self) -> None:
        """The tool starts. The kernel counts unaided."""

    def end(self) -> None:
        """The tool's processes are about to be killed."""
        if user_pids_cap:
            most = self._most_pids.read()  # Since Linux 6.1.
            self._threads = max(self._pids.read() + 1, most * (most > self._most_pids_before))

    def cpu_microseconds(self) -> int:
        used = self._cpu.read() - self._cpu_before
        return used if self._cpu.key else used // 1000  # v1 counts nanoseconds.

    def peak_memory(self) -> int:
        """Zero where the kernel keeps no peak (cgroup v2 before Linux 5.19)."""
        return self._peak.read()

    def throttled_periods(self) -> int:
        return self._throttled.read() - self._throttled_before

    def caps_hit(self, complaint: bytes = b"") -> int:
        return (
            wire.HIT_MEMORY * bool(self._kills.read())
            | wire.HIT_PIDS * bool(self._refused_forks.read())
            | (user_pids_cap and user_pids_hit(self._threads, user_pids_cap, complaint))
            | disk_hit()
        )
