"""A caller's tools as a model should see them. It takes only the policy, so no cell need be up."""

import json

from gatecell.gate.policy import Policy
from gatecell.v1.runtime_pb2 import Tool


def tool_list(policy: Policy, caller: str) -> list[Tool]:
    return [
        Tool(
            name=tool.name,
            description=tool.spec.purpose,
            parameters=json.dumps(tool.schema.published),
            tier=tool.spec.tier.value,
        )
        for tool in policy.tools_of(caller).values()
    ]
