"""What the tool used and which caps it met under gVisor, which shows a cell no true cgroup.

gVisor's kernel runs this cell alone, so its totals are the cell's. They are sampled while the tool
runs. A memory kill takes the guest too, and the server learns of it from the engine.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import os
import resource
import time

from . import kernel, usage

_INTERVAL = 0.02
_CPU_PERIOD = 0.1
_TICK = 0.01


class Sampled:
    def __init__(self, worker: int) -> None:
        with open(f"/proc/{worker}/stat", "rb") as stat:
            ticks = stat.read().rpartition(b")")[2].split()[11:15]
        self._cpu_before = sum(map(int, ticks)) * _TICK
        self._threads = self._memory = 0
        self._began = self._ended = 0.0

    def begin(self) -> None:
        self._began = time.monotonic()
        _signal.signal(_signal.SIGALRM, lambda *_: self._sample())
        _signal.setitimer(_signal.ITIMER_REAL, _INTERVAL, _INTERVAL)

    def end(self) -> None:
        _signal.setitimer(_signal.ITIMER_REAL, 0)
        self._ended = time.monotonic()
        self._sample(ended=1)

    def cpu_microseconds(self) -> int:
        return round(min(self._cpu_wanted(), self._cpu_allowed()) * 1e6)

    def peak_memory(self) -> int:
        largest_process = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
        return max(self._memory, largest_process)

    def throttled_periods(self) -> int:
        held_back = self._cpu_wanted() > self._cpu_allowed()
        return int((self._ended - self._began) / _CPU_PERIOD) * held_back

    def caps_hit(self, complaint: bytes) -> int:
        cap = resource.getrlimit(resource.RLIMIT_NPROC)[1]
        return usage.user_pids_hit(self._threads, cap, complaint) | usage.disk_hit()

    def _cpu_wanted(self) -> float:
        """gVisor's clock also counts much of the time in which the host held the tool back."""
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return max(0, used.ru_utime + used.ru_stime - self._cpu_before)

    def _cpu_allowed(self) -> float:
        return float(os.environ["GATECELL_CPUS"]) * (self._ended - self._began + _CPU_PERIOD)

    def _sample(self, ended: int = 0) -> None:
        threads, memory = kernel.census()
        self._threads = max(self._threads, threads + ended)
        self._memory = max(self._memory, memory)
