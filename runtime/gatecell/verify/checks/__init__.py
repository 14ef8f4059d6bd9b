"""Our checks, a module for each group. `tests/verify/controls.py` makes every one of them fail."""

from collections.abc import Sequence

from gatecell.config.kubernetes import Kubernetes
from gatecell.verify.check import Check
from gatecell.verify.checks import (
    credentials,
    files,
    guest,
    neighbours,
    network,
    pods,
    privileges,
    resources,
)

CHECKS = tuple(
    check
    for module in (files, privileges, network, resources, credentials, neighbours, guest)
    for check in module.group
)


def checks_for(cluster: Kubernetes | None) -> Sequence[Check]:
    return pods.adapted(CHECKS) if cluster else CHECKS
