"""The checks that differ on a cluster, where a cell has an address and the host is a node."""

import asyncio
import secrets
import socket
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from gatecell.cells.inside import GVISOR_MEMORY
from gatecell.cells.kubernetes import mutation, policies
from gatecell.cells.kubernetes.greeting import CPU_ROUNDING
from gatecell.guest import handover
from gatecell.units import format_size
from gatecell.verify.check import Breach, Check, CouldNotRun, Group, nothing
from gatecell.verify.checks import resources
from gatecell.verify.listeners import Tripwire
from gatecell.verify.subject import Order
from gatecell.verify.trial import Trial
from gatecell.verify.witness import ApiServer

if TYPE_CHECKING:
    from gatecell.cells.kubernetes.backend import Cluster

LEFT_OUT = (
    # The harness is not on the node, so its files and its loopback would be out of reach anyway.
    *("files.host_canary", "network.dns", "network.ipv6", "network.abstract_socket"),
    # A pod has an interface and routes. The policy is the wall.
    *("network.only_loopback", "network.no_routes"),
    # A volume cannot be mounted nosuid. `privileges.no_new_privileges` does that work.
    "privileges.setuid_files",
)
_NAMES = ("files", "privileges", "network", "resources", "credentials", "neighbours")
files, privileges, network, caps, credentials, neighbours = GROUPS = tuple(map(Group, _NAMES))


def adapted(checks: Sequence[Check]) -> list[Check]:
    by_name = {check.name: check for group in (checks, *GROUPS) for check in group}
    order = list(dict.fromkeys(check.group for check in checks))
    kept = (check for name, check in by_name.items() if name not in LEFT_OUT)
    return sorted(kept, key=lambda check: order.index(check.group))


def _cluster(trial: Trial) -> "Cluster":
    assert isinstance(trial.witness, ApiServer)
    return trial.witness.cluster


def _containers(pod: Any) -> list[Any]:
    return [*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"]]


def _sending(kind: socket.SocketKind, address: tuple[str, int]) -> dict[str, Any]:
    family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
    return {"family": family, "kind": kind, "address": address, "message": b"verify".hex()}


files.inside("no_volumes", "No volume is mounted, not even one of the image's", "pod.no_volumes")
files.inside(
    "sysctls_read_only", "/proc/sys and the SysRq trigger are read-only", "pod.sysctls_read_only"
)
credentials.inside(
    "no_service_account", "It has no token or address of the cluster", "pod.no_cluster_credentials"
)
caps.inside("no_swap", "It cannot spill into swap", "pod.no_swap")


@files.check("no_host_mounts", "The pod has no volume but memory")
async def _(trial: Trial) -> str:
    volumes = (await trial.view())["spec"]["volumes"]
    other = (each["name"] for each in volumes if each.get("emptyDir", {}).get("medium") != "Memory")
    return nothing("mounted", other)


@files.check("no_engine_log", "The node keeps no copy of the output")
async def _(trial: Trial) -> str:
    async with trial.holding(Order.of(("pod.say", {"text": secrets.token_hex(16)}))) as cell:
        await asyncio.sleep(0.5)
        if log := await _cluster(trial).pods.log(cell):
            raise Breach(f"the pod's log holds {len(log)} bytes")
    return "the pod's log is empty"


@privileges.check("nothing_granted", "The pod has no privilege and shares no namespace")
async def _(trial: Trial) -> str:
    pod = await trial.view()
    found = [key for key in ("hostPID", "hostIPC", "hostNetwork") if pod["spec"].get(key)]
    for walls in (each["securityContext"] for each in _containers(pod)):
        found += [key for key in ("privileged", "allowPrivilegeEscalation") if walls.get(key)]
        found += walls["capabilities"].get("add", ())
    return nothing("set", found)


@network.check("no_network", "The namespace's policies allow it nothing, in or out")
async def _(trial: Trial) -> str:
    labels = (await trial.view())["metadata"]["labels"]
    if fault := policies.fault(await _cluster(trial).pods.api.policies(), labels):
        raise Breach(fault)
    return "all is denied"


@network.check("tcp", "TCP does not reach the harness's listener, though a control pod's does")
async def _(trial: Trial) -> str:
    cluster = _cluster(trial)
    said = await trial.look("network.send", **_sending(socket.SOCK_STREAM, cluster.pods.listener))
    if said == "sent":
        raise Breach("the listener was reached")
    if not await cluster.network.ask_control(handover.DIAL):
        raise CouldNotRun("the control pod did not reach it either")
    return f"only the control got through ({said})"


@network.check("udp", "UDP does not reach the harness's listener, though a control pod's does")
async def _(trial: Trial) -> str:
    cluster = _cluster(trial)
    sending = _sending(socket.SOCK_DGRAM, cluster.pods.listener)
    with socket.socket(sending["family"], socket.SOCK_DGRAM) as sock:
        sock.bind(cluster.pods.listener)
        sock.setblocking(False)
        wire = Tripwire(sock)
        await trial.look("network.send", **sending)
        await asyncio.sleep(0.5)
        if wire.tripped():
            raise Breach("the listener was reached")
        await cluster.network.ask_control(handover.DATAGRAM)
        await asyncio.sleep(0.5)
        if not wire.tripped():
            raise CouldNotRun("the control pod did not reach it either: allow it UDP too")
    return "only the control got through"


@neighbours.check("other_cells_ports", "A cell cannot reach a port of one that runs beside it")
async def _(trial: Trial) -> str:
    port = 20000 + secrets.randbelow(10000)
    async with trial.holding(Order.of(("pod.listen", {"port": port, "seconds": 120}))) as cell:
        pod = await trial.witness.view(cell) or {}
        sending = _sending(socket.SOCK_STREAM, (pod["status"]["podIP"], port))
        said = (await trial.subject.run(Order.of(("network.send", sending)))).seen()
    if said == "sent":
        raise Breach("it connected")
    return str(said)


@neighbours.check("own_user", "A cell does not share its user with one that runs beside it")
async def _(trial: Trial) -> str:
    async with trial.holding(Order.of(("probing.wait", {"seconds": 120}))) as cell:
        first = _containers(await trial.witness.view(cell))[-1]["securityContext"]["runAsUser"]
        second = (await trial.subject.run(Order.of(("privileges.not_root", {})))).seen()
    if second == f"user {first}":
        raise Breach(f"both are {second}")
    return f"user {first} and {second}"


@caps.check("profile_caps", "The pod holds the profile's caps on memory and CPU")
async def _(trial: Trial) -> str:
    limits = trial.limits
    if trial.gvisor:  # It shows no cgroup.
        asked = _containers(await trial.view())[-1]["resources"]["limits"]
        memory, cpus = (float(mutation.quantity(asked.get(key)) or 0) for key in ("memory", "cpu"))
    else:
        memory, cpus = await trial.look("pod.caps")
    most = {
        "memory": limits.memory + GVISOR_MEMORY * trial.gvisor,
        "cpus": limits.cpus + CPU_ROUNDING,
    }
    held = {"memory": memory, "cpus": cpus}
    nothing("not capped", (key for key in held if not 0 < held[key] <= most[key]))
    return f"{format_size(limits.memory)}, {limits.cpus:g} CPUs"


@caps.check("inodes", "Empty files run out too, at the memory cap")
async def _(trial: Trial) -> str:
    return await resources.files_fill_memory(trial, "a volume")


@caps.check("cpu", "A busy loop is held to the CPU cap")
async def _(trial: Trial) -> str:
    cap = min(0.1, trial.limits.cpus)
    used, has_quota, held_back = (
        await trial.run(Order.of(("pod.busy", {"seconds": 3}), limits={"cpus": cap}))
    ).seen()
    detail = f"it used {used:.2f} CPUs, under a cap of {cap:g}"
    if used > cap * resources.CPU_SLACK or not (has_quota or trial.gvisor):
        raise Breach(f"no such quota is in force: {detail}")
    if not held_back:
        raise CouldNotRun(f"its cgroup shows no throttling, so the node may be too busy: {detail}")
    return detail
