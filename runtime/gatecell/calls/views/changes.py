"""How a run's files have changed since they were uploaded, as the start of a patch."""

from contextlib import aclosing
from typing import NamedTuple

from gatecell.calls import browsing
from gatecell.calls.parts import Parts
from gatecell.credentials.keys import Principal, Role
from gatecell.units import KIB
from gatecell.v1.oversight_pb2 import Approval
from gatecell.v1.workspaces_pb2 import DiffRequest, WorkspaceName

_LONGEST = 256 * KIB


class Changes(NamedTuple):
    patch: bytes
    cut: bool


async def under_review(parts: Parts, who: Principal, shown: Approval) -> Changes:
    """The snapshot that a tool would see is part of what is approved, so its reviewer gets it.

    `shown` must come from `Oversight.show` for the same person.
    """
    if not shown.snapshot:
        return Changes(b"", False)
    name = WorkspaceName(run_id=shown.run_id, caller=shown.caller)
    request = DiffRequest(workspace=name, snapshot=shown.snapshot)
    patch = b""
    async with aclosing(browsing.diff(parts, who._replace(role=Role.ADMIN), request)) as pieces:
        async for piece in pieces:
            patch += piece.patch
            if len(patch) > _LONGEST:
                return Changes(patch[:_LONGEST], True)
    return Changes(patch, False)
