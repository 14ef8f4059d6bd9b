"""What a pod's status means for its cell. No I/O."""

from datetime import datetime
from typing import Any

from gatecell.cells.kubernetes.greeting import EXPORT
from gatecell.cells.kubernetes.pod import Pod

TIME_TO_START = 180.0
_TIME_TO_READ = 60.0
_ON_ITS_WAY = ("ContainerCreating", "PodInitializing")
_FIXES = {
    "Image": f"{EXPORT}, and bring the image to the nodes",
    "seccomp": "run `gatecell images seccomp` on each node, for the kubelet's seccomp/gatecell",
    "boot.py": EXPORT,
}


def container(pod: Pod) -> dict[str, Any]:
    """The status of the one that holds the guest."""
    return dict((pod.get("status", {}).get("containerStatuses") or [{}])[0])


def is_running(pod: Pod) -> bool:
    return "running" in container(pod).get("state", {})


def has_ended(pod: Pod) -> bool:
    ended = "terminated" in container(pod).get("state", {})
    return ended or pod.get("status", {}).get("phase") in ("Succeeded", "Failed")


def failure(pod: Pod) -> str | None:
    """Why a new pod will never run, if that is known."""
    for state in _states(pod):
        waiting, ended = state.get("waiting"), state.get("terminated")
        stuck = waiting if waiting and waiting.get("reason") not in _ON_ITS_WAY else None
        if cause := stuck or (ended if ended and ended.get("exitCode") else None):
            said = f"{cause.get('reason')}: {_last_line(cause)}"
            fix = next((fix for word, fix in _FIXES.items() if word in said), None)
            return f"{said}; {fix}" if fix else said
    if has_ended(pod) or "deletionTimestamp" in pod["metadata"]:
        return _last_line(pod.get("status", {})) or "its pod was ended"
    return None


def delay(pod: Pod | None) -> str:
    """Why a pod is still not running."""
    conditions = (pod or {}).get("status", {}).get("conditions") or ()
    held = (
        each["message"] for each in conditions if each["status"] != "True" and "message" in each
    )
    return next(held, "see the namespace's events")


def ran_out_of_memory(pod: Pod) -> bool:
    """Under cgroup v2 the kernel kills the whole container, and the guest cannot report.

    containerd can miss the kernel's event and give only the signal. No tool can send that to PID 1,
    and the kubelet leaves a mark on the pod when it does.
    """
    ended, status = container(pod).get("state", {}).get("terminated", {}), pod.get("status", {})
    disrupted = any(each["type"] == "DisruptionTarget" for each in status.get("conditions") or ())
    by_the_cluster = disrupted or "reason" in status or "deletionTimestamp" in pod["metadata"]
    killed = ended.get("exitCode") == 137 and ended.get("reason") == "Error"
    return ended.get("reason") == "OOMKilled" or (killed and not by_the_cluster)


def is_abandoned(pod: Pod, now: float) -> bool:
    """Whether any server may delete it. One that runs never is: it ends with its own server."""
    phase = pod.get("status", {}).get("phase")
    ends = (state.get("terminated", {}).get("finishedAt") for state in _states(pod))
    moments = filter(None, [pod["metadata"]["creationTimestamp"], *ends])
    age = now - max(datetime.fromisoformat(moment).timestamp() for moment in moments)
    if phase == "Pending":  # Its server, if it lives, has given it up by now.
        return age > 2 * TIME_TO_START
    # Its server may yet want to know why it failed.
    return bool(phase == "Succeeded" or (phase == "Failed" and age > _TIME_TO_READ))


def _states(pod: Pod) -> list[dict[str, Any]]:
    status = pod.get("status", {})
    every = (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ()))
    return [each.get("state", {}) for each in every]


def _last_line(holder: dict[str, Any]) -> str:
    return str(holder.get("message", "")).strip().rpartition("\n")[2][-500:]
