"""A caller's tools as a model should see them. It takes only the policy, so no cell need be up."""

import json
from weakref import WeakKeyDictionary

from gatecell.gate.policy import Policy
from gatecell.gate.tool import CompiledTool
from gatecell.v1.runtime_pb2 import Tool

_DESCRIBED: WeakKeyDictionary[CompiledTool, Tool] = WeakKeyDictionary()
"""Each MCP door asks every few seconds. A compiled tool never changes: a reload makes new ones."""


def tool_list(policy: Policy, caller: str) -> list[Tool]:
    return [_DESCRIBED.get(tool) or _describe(tool) for tool in policy.tools_of(caller).values()]


def _describe(tool: CompiledTool) -> Tool:
    _DESCRIBED[tool] = described = Tool(
        name=tool.name,
        description=tool.spec.purpose,
        parameters=json.dumps(tool.schema.published),
        tier=tool.spec.tier.value,
    )
    return described
