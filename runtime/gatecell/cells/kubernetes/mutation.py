"""What a cluster changed in a pod as it admitted it."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from gatecell.cells.kubernetes.pod import Pod

# Where a pod runs and whence its image comes is the cluster's to say. The guest shows the image.
_THEIRS = frozenset(
    {
        *("affinity", "nodeName", "nodeSelector", "tolerations", "topologySpreadConstraints"),
        *("preemptionPolicy", "priority", "priorityClassName", "schedulerName", "schedulingGates"),
        *("imagePullPolicy", "imagePullSecrets", "serviceAccount", "serviceAccountName"),
        *("overhead", "ephemeral-storage", "resizePolicy"),
    }
)
_QUANTITIES = ("cpu", "memory", "sizeLimit")
_UNITS = {"": Decimal(1), "m": Decimal("0.001")}
_UNITS |= {unit: Decimal(1000**power) for power, unit in enumerate("kMGT", 1)}
_UNITS |= {f"{unit}i": Decimal(1024**power) for power, unit in enumerate("KMGT", 1)}


def changes(sent: Pod, admitted: Pod) -> list[str]:
    """The place of each change that could weaken a wall."""
    ours, theirs = sent["metadata"], admitted["metadata"]
    labels = theirs.get("labels") or {}
    return [
        *(f"the label {key}" for key, value in ours["labels"].items() if labels.get(key) != value),
        # Such a network is a second interface, which no NetworkPolicy covers.
        *(f"the annotation {key}" for key in theirs.get("annotations") or () if "cni" in key),
        *_differences("spec", sent["spec"], admitted["spec"]),
    ]


def complaint(changed: list[str]) -> str:
    fix = "exempt the namespace from sidecar injection and other mutation"
    return f"the cluster changed its pod ({', '.join(changed)}): {fix}"


def quantity(text: object) -> Decimal | None:
    """The API server writes each in a form of its own, such as 1 for 1000m."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?)(m|[kMGT]|[KMGT]i|)", str(text))
    return Decimal(match[1]) * _UNITS[match[2]] if match else None


def _differences(place: str, sent: Any, admitted: Any) -> Iterator[str]:
    if isinstance(sent, dict) and isinstance(admitted, dict):
        for key in sorted((sent.keys() | admitted.keys()) - _THEIRS):
            ours, theirs = sent.get(key), admitted.get(key)
            if key == "image" and ours:  # A container's. A volume has none of ours.
                continue
            if key in _QUANTITIES:
                ours, theirs = quantity(ours), quantity(theirs)
            yield from _differences(f"{place}.{key}", ours, theirs)
    elif isinstance(sent, list) and isinstance(admitted, list) and len(sent) == len(admitted):
        for at, pair in enumerate(zip(sent, admitted, strict=True)):
            yield from _differences(f"{place}[{at}]", *pair)
    elif sent != admitted and not (sent in (None, [], {}) and admitted in (None, [], {})):
        yield place
