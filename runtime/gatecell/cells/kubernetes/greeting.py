"""What a guest found in its pod before any tool ran, and whether that is a cell."""

from collections.abc import Iterator
from dataclasses import dataclass

from gatecell.cells import inside
from gatecell.cells.backend import CellFailed, Spec
from gatecell.units import KIB

EXPORT = "run `gatecell images export` with this version and this config, on a machine with Docker"
CPU_ROUNDING = 0.01
"""A node whose cgroups systemd keeps rounds a quota up to a whole percent."""
_ROUNDING = 128 * KIB


@dataclass(frozen=True)
class Greeting:
    facts: dict[str, str]

    @classmethod
    def read(cls, line: bytes) -> "Greeting":
        pairs = (word.partition("=") for word in line.decode(errors="replace").split())
        facts = {key: value for key, _, value in pairs}
        if facts.get("guest") != inside.guest_version():
            raise CellFailed(f"its image has the guest of another version of gatecell: {EXPORT}")
        return cls(facts)

    @property
    def image(self) -> str:
        return self.facts["image"]

    @property
    def variables(self) -> frozenset[str]:
        return frozenset(self.facts["variables"].split(","))

    def faults(self, spec: Spec) -> Iterator[str]:
        """Each wall of `spec` that is not in force, with its fix."""
        facts, gvisor = self.facts, spec.runtime == "runsc"
        if self.image != spec.image.id:
            yield f"its image is {self.image}, not {spec.image.id}: load the same on every node"
        if facts["reached"] != "0":
            yield "it has a way out: the node's network plugin must enforce NetworkPolicy"
        if facts["gvisor"] != str(int(gvisor)):
            yield f"it does not run under {spec.runtime}: mend kubernetes.runtime_classes"
        if not _at_most(facts["memory"], inside.memory_cap(spec)):
            yield "it has no memory limit: the node needs the memory cgroup"
        if facts["swapless"] != "1":
            yield "it may swap: turn swap off on the node, or use cgroup v2"
        if facts["pids"] != "1":
            yield "it has no pids limit: the runtime must enforce RLIMIT_NPROC"
        sizes = zip(
            facts["disks"].split(","), inside.scratch_sizes(spec.disk).values(), strict=True
        )
        if not all(_at_most(size, most + _ROUNDING) for size, most in sizes):
            yield "it has no disk limit: the kubelet must size memory-backed volumes"
        if writable := facts["writable"]:
            yield f"it can write to {writable}: remove that mount, or the image's VOLUME"
        if not gvisor:  # It shows no cgroup, and filters by a kernel of its own.
            yield from self._faults_under_runc(spec)

    def _faults_under_runc(self, spec: Spec) -> Iterator[str]:
        quota, _, period = self.facts["cpus"].partition("/")
        if not (period.isdigit() and _at_most(quota, (spec.cpus + CPU_ROUNDING) * int(period))):
            yield "it has no CPU limit: the kubelet needs cpuCFSQuota"
        if self.facts["filtered"] != "1":
            yield "it has no seccomp filter: the runtime must apply the pod's profile"


def _at_most(number: str, most: float) -> bool:
    return number.isdigit() and 0 < int(number) <= most
