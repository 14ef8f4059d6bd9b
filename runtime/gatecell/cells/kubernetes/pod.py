"""Every setting of a cell's pod."""

import secrets
from collections.abc import Mapping
from typing import Any

from gatecell.cells import inside
from gatecell.cells.backend import Spec
from gatecell.cells.kubernetes import names
from gatecell.config.kubernetes import Kubernetes
from gatecell.guest import handover, layout
from gatecell.units import KIB

Pod = dict[str, Any]
CONTAINER = "cell"
ROLE = "gatecell.role"
CELL, CONTROL = "cell", "control"

# No distribution gives these to people, services or user namespaces.
_USERS = range(0x7000_0000, 0x7FFE_0000)
_PASSWD = 32 * KIB
_VOLUMES = {layout.WORKSPACE: "workspace", layout.HOME: "tmp", layout.SHARED_MEMORY: "shm"}


def new_user() -> int:
    return secrets.choice(_USERS)


def manifest(
    spec: Spec,
    cluster: Kubernetes,
    labels: Mapping[str, str],
    user: int,
    listener: tuple[str, int],
    deadline: int | None,
) -> Pod:
    """With no `deadline` it is a lookout, which runs no tool."""
    memory, millicpus = inside.memory_cap(spec), round(spec.cpus * 1000)
    sizes = inside.scratch_sizes(spec.disk)
    sizes[layout.WORKSPACE] += _PASSWD
    # The guest sets these itself. The kernel counts `nproc` by user, across the node.
    caps = inside.ULIMITS | {"nproc": spec.pids}
    ulimits = ",".join(f"{name}={most}" for name, most in caps.items())
    seccomp = names.seccomp_profile(spec.seccomp)
    variables = inside.variables(spec) if deadline else {}
    pull = "IfNotPresent" if "@" in spec.image.with_guest else "Always"
    walls = {
        "image": spec.image.with_guest,
        "imagePullPolicy": pull if cluster.registry else "Never",
        "workingDir": "/",
        "env": [*({"name": k, "value": v} for k, v in variables.items()), {"name": "LD_PRELOAD"}],
        # No privilege, and no way to gain one.
        "securityContext": {
            "runAsUser": user,
            "runAsGroup": inside.NOBODY,
            "runAsNonRoot": True,
            "privileged": False,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "Localhost", "localhostProfile": seccomp},
            "readOnlyRootFilesystem": True,
        },
        # A container that requests all its memory gets no swap. Most cells wait, and use no CPU.
        "resources": {
            "limits": {"cpu": f"{millicpus}m", "memory": str(memory)},
            "requests": {"cpu": f"{millicpus // 8}m", "memory": str(memory)},
        },
        # This file is on the node's disk, and any user who can reach it may write it.
        "terminationMessagePath": f"{handover.SEALED}/message",
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }
    mounts = {path: {"name": name, "mountPath": path} for path, name in _VOLUMES.items()}
    furnish = {
        "name": "furnish",
        "command": [layout.BOOT, handover.FURNISH],
        "volumeMounts": [mounts[layout.WORKSPACE]],
    }
    furnished = {
        layout.WORKSPACE: mounts[layout.WORKSPACE] | {"subPath": "files"},
        "passwd": {"name": "workspace", "mountPath": "/etc/passwd", "subPath": "passwd"}
        | {"readOnly": True},
    }
    mode = handover.CELL if deadline else handover.WATCH
    cell = {
        "name": CONTAINER,
        "command": [layout.BOOT, mode, *map(str, listener), ulimits, *spec.preload],
        "volumeMounts": list((mounts | furnished if deadline else mounts).values()),
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        # Names are unique in a namespace, so no two cells share a user, whoever starts them.
        "metadata": {"name": f"gatecell-{user}", "labels": dict(labels)},
        "spec": {
            "initContainers": [furnish | walls] if deadline else [],
            "containers": [cell | walls],
            # Nothing writable but memory.
            "volumes": [
                {"name": name, "emptyDir": {"medium": "Memory", "sizeLimit": str(sizes[path])}}
                for path, name in _VOLUMES.items()
            ],
            # Nothing of the cluster enters. The guest answers for `localhost` on port 53.
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "hostname": "cell",
            "dnsPolicy": "None",
            "dnsConfig": {"nameservers": ["127.0.0.1"]},
            "securityContext": {
                "seccompProfile": {"type": "RuntimeDefault"},  # For the pod's pause process.
                "sysctls": [{"name": "net.ipv4.ip_unprivileged_port_start", "value": "0"}],
            },
            # One life. The guest exits when its stream closes, and the deadline is a backstop.
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,
            "activeDeadlineSeconds": deadline,
            "runtimeClassName": {**cluster.runtime_classes}.get(spec.runtime),  # type: ignore[call-overload]
            "nodeSelector": cluster.node_selector,
            "tolerations": [{"key": key, "operator": "Exists"} for key in cluster.tolerate],
            "imagePullSecrets": [{"name": name} for name in cluster.pull_secrets],
        },
    }
