"""What the audit log and reviewers' lists may hold of a call's arguments."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

from gatecell.gate.arguments import canonical, parse
from gatecell.gate.decision import Passed, Request
from gatecell.gate.policy import Policy
from gatecell.gate.refusal import Refusal
from gatecell.gate.tool import CompiledTool

MASK = "[sensitive]"
PREVIEW = 200
_KEPT_OF_REFUSED = 1024
_PAST_THE_ORIGIN = re.compile(r"(?<!:)(?<!:/)[/?#].*")


def masked(passed: Passed) -> str:
    tool = passed.tool
    return _mask(tool, passed.arguments) if tool.spec.sensitive else passed.text


def recorded_rights(passed: Passed) -> tuple[str, ...]:
    """A grant is built from the arguments, so it is shown as a template if some are sensitive."""
    spec = passed.tool.spec
    if spec.sensitive:
        return tuple(rule.allow for rule in spec.egress or ())
    return passed.describe_rights()


def of_request(passed: Passed, event: Mapping[str, Any]) -> dict[str, Any]:
    """A tool with sensitive arguments may put them in a URL, in any spelling: keep its origin."""
    details = dict(event)
    if passed.tool.spec.sensitive:
        details.pop("message", None)
        if "url" in details:
            details["url"] = _PAST_THE_ORIGIN.sub(f"/{MASK}", details["url"])
    return details


def of_scope(policy: Policy, scope: Mapping[str, object]) -> dict[str, object]:
    """A list to which a sensitive argument is held is made of sensitive values."""
    hidden = {
        name
        for tool in policy.config.tools.values()
        for argument, name in tool.scope.items()
        if argument in tool.sensitive
    }
    return {name: [MASK] if name in hidden else values for name, values in scope.items()}


def of_refused(policy: Policy, request: Request) -> dict[str, Any]:
    """Refused arguments can be anything of any size, so only their start is kept."""
    text, tool = request.arguments, policy.tools.get(request.tool)
    # A call to the wrong tool may hold another tool's sensitive argument.
    if (tool and tool.spec.sensitive) or any(name in text for name in policy.sensitive):
        try:
            text = _mask(tool, parse(text))
        except Refusal:
            text = MASK
    return {
        "arguments": text[:_KEPT_OF_REFUSED],
        "arguments_cut": len(text) > _KEPT_OF_REFUSED,
        "arguments_digest": hashlib.sha256(text.encode()).hexdigest(),
    }


def _mask(tool: CompiledTool | None, arguments: Mapping[str, Any]) -> str:
    """An undeclared argument is masked too, since it may be a sensitive one misspelt."""
    plain = tool.schema.published["properties"].keys() - tool.spec.sensitive if tool else set()
    return canonical({name: value if name in plain else MASK for name, value in arguments.items()})
