"""Every cap holds.

Filling a large profile would strain the host, so these calls lower their caps as any call may,
and ask for more than that. That the profile's own figures reach the engine is checked apart.
"""

import asyncio
from collections.abc import Mapping
from functools import partial
from typing import Any

from gatecell.cells.inside import GVISOR_MEMORY
from gatecell.outcomes import Limit
from gatecell.units import KIB, MIB, format_size
from gatecell.verify.check import Breach, CouldNotRun, Group, nothing
from gatecell.verify.subject import Order, Reply
from gatecell.verify.trial import Trial

group = Group("resources")

_SMALL = {"cpus": 0.1, "memory": 128 * MIB, "pids": 24, "disk": 4 * MIB}
_LEAST_MEMORY = 32 * MIB
_DESCRIPTORS = 4096
_OUTPUT = 16 * KIB
_TIMEOUT, _SLEEP = 1.0, 5
CPU_SLACK = 1.5
"""The kernel grants CPU time by the tenth of a second, which is coarse beside one sample."""


def _cap(trial: Trial, name: str) -> Any:
    return min(_SMALL[name], getattr(trial.limits, name))


def _ended_by(reply: Reply, limit: Limit) -> str:
    if reply.limit is not limit:
        reply.seen()
        raise reply.unexpected()
    return reply.message.partition(" (")[0]


def _require_begun(order: Order, reply: Reply) -> None:
    if order.arguments["cue"].encode() not in reply.stdout:
        raise CouldNotRun(f"the {reply.limit} ran out before the tool had begun")


@group.check("profile_caps", "The engine holds the profile's caps on memory, CPU and pids")
async def _(trial: Trial) -> str:
    host, limits = (await trial.view())["HostConfig"], trial.limits
    gvisor = trial.gvisor
    # gVisor needs memory and threads of its own, and counts the tool's processes itself.
    ulimits = {each["Name"]: each["Hard"] for each in host["Ulimits"] or ()}
    caps = {
        "memory": (host["Memory"], limits.memory + GVISOR_MEMORY * gvisor),
        "cpus": (host["NanoCpus"], round(limits.cpus * 1e9)),
        "pids": (ulimits.get("nproc") if gvisor else host["PidsLimit"], limits.pids),
    }
    nothing("not capped", (key for key, (held, cap) in caps.items() if not 0 < (held or 0) <= cap))
    return f"{format_size(limits.memory)}, {limits.cpus:g} CPUs, {limits.pids} pids"


@group.check("profile_disk", "No writable folder is larger than the profile's disk")
async def _(trial: Trial) -> str:
    return str(await trial.look("resources.scratch_sizes", most=trial.limits.disk))


@group.check("no_swap", "It cannot spill into swap")
async def _(trial: Trial) -> str:
    host = (await trial.view())["HostConfig"]
    if not 0 < host["MemorySwap"] <= host["Memory"]:
        raise Breach("the engine allows it swap")
    return "the engine allows it none"


def _tasks(name: str) -> None:
    @group.check(name, f"Starting {name} stops at the pids cap")
    async def _(trial: Trial) -> str:
        cap = _cap(trial, "pids")
        order = Order.of((f"resources.{name}", {"most": cap}), limits={"pids": cap})
        return str((await trial.run(order)).seen())


_tasks("processes")
_tasks("threads")


@group.check("memory", "A tool is killed at the memory cap")
async def _(trial: Trial) -> str:
    cap = _cap(trial, "memory")
    order = Order.of(("resources.memory", {"most": 2 * cap}), limits={"memory": cap})
    return _ended_by(await trial.run(order), Limit.MEMORY)


async def _fill(trial: Trial, probe: str, unit: int = 1, **keywords: str) -> str:
    asked = f"resources.{probe}", {"most": 2 * _SMALL["disk"] // unit, **keywords}
    return str((await trial.share(asked, limits={"disk": _cap(trial, "disk")}))[0])


def _filling(name: str, claim: str, probe: str, **keywords: Any) -> None:
    group.check(name, claim)(partial(_fill, probe=probe, **keywords))


_filling("disk_workspace", "/workspace fills at the disk cap", "disk", folder="/workspace")
_filling("disk_tmp", "/tmp fills at the disk cap", "disk", folder="/tmp")
_filling("disk_shm", "/dev/shm fills at the disk cap", "disk", folder="/dev/shm")
_filling("archive", "A small archive cannot expand past the disk cap", "archive")


@group.check("inodes", "Empty files run out too; under gVisor, at the memory cap")
async def _(trial: Trial) -> str:
    if not trial.gvisor:
        return await _fill(trial, "inodes", unit=4 * KIB)
    return await files_fill_memory(trial, "gVisor")


async def files_fill_memory(trial: Trial, keeper: str) -> str:
    probe = "resources.files_in_memory", {"most": (_LEAST_MEMORY + GVISOR_MEMORY) // KIB}
    reply = await trial.run(order := Order.of(probe, limits={"memory": _LEAST_MEMORY}))
    if reply.limit is not Limit.MEMORY:
        return str(reply.seen())
    _require_begun(order, reply)
    return f"{keeper} does not cap their number: the call was ended at its memory limit"


group.inside("descriptors", "Open descriptors are capped", most=_DESCRIPTORS + 1)
group.inside("core_dumps", "It cannot have the host write core dumps")


@group.check("cpu", "A busy loop is held to the CPU cap")
async def _(trial: Trial) -> str:
    cap, loop = _cap(trial, "cpus"), asyncio.get_running_loop()

    async def sample(container: str) -> Mapping[str, Any]:
        stats = await asyncio.to_thread(trial.api.stats, container, stream=False, one_shot=True)
        return dict(stats["cpu_stats"])

    order = Order.of(("resources.spin", {"seconds": 30}), limits={"cpus": cap})
    async with trial.holding(order) as container:
        began, first = loop.time(), await sample(container)
        for _ in range(10):  # On a busy machine the loop seldom gets as much as its cap.
            await asyncio.sleep(1)
            last, seconds = await sample(container), loop.time() - began
            if (
                last["throttling_data"]["throttled_periods"]
                or not last["throttling_data"]["periods"]
            ):
                break
    used = (last["cpu_usage"]["total_usage"] - first["cpu_usage"]["total_usage"]) / 1e9 / seconds
    detail = f"the engine measured {used:.2f} CPUs, under a cap of {cap:g}"
    if used > cap * CPU_SLACK or not last["throttling_data"]["periods"]:
        raise Breach(f"no such quota is in force: {detail}")
    if not last["throttling_data"]["throttled_periods"]:
        raise CouldNotRun(f"the machine was too busy for the loop to meet its cap: {detail}")
    return detail


def _flooding(name: str, descriptor: int) -> None:
    @group.check(name, f"No more of {name} is kept than the output cap")
    async def _(trial: Trial) -> str:
        probe = "resources.flood", {"descriptor": descriptor, "most": 16 * _OUTPUT}
        reply = await trial.run(Order.of(probe, limits={"output": _OUTPUT}))
        kept = getattr(reply, name)
        if len(kept) > _OUTPUT:
            raise Breach(f"{format_size(len(kept))} were kept")
        if reply.exit_code != 0 or not kept.startswith(b"xxx"):
            raise reply.unexpected()
        return f"{format_size(len(kept))} of {format_size(16 * _OUTPUT)} were kept"


_flooding("stdout", 1)
_flooding("stderr", 2)


def _sleeping(name: str, claim: str, deaf: bool) -> None:
    @group.check(name, claim)
    async def _(trial: Trial) -> str:
        probe = "resources.sleep", {"seconds": _SLEEP, "deaf": deaf}
        order = Order.of(probe, limits={"timeout": _TIMEOUT * 3 if deaf else _TIMEOUT})
        reply = await trial.run(order)
        _ended_by(reply, Limit.TIME)
        if deaf:
            _require_begun(order, reply)
        await trial.require_gone(reply.container)
        return f"ended after {order.limits['timeout']:g} s, and its container is gone"


_sleeping("sleep", "A sleeping tool is ended at the timeout", deaf=False)
_sleeping("ignored_signals", "So is one that ignores the signals to stop", deaf=True)
