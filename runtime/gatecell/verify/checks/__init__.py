"""Our checks, a module for each group. `tests/verify/controls.py` makes every one of them fail."""

from gatecell.verify.checks import (
    credentials,
    files,
    guest,
    neighbours,
    network,
    privileges,
    resources,
)

CHECKS = tuple(
    check
    for module in (files, privileges, network, resources, credentials, neighbours, guest)
    for check in module.group
)
