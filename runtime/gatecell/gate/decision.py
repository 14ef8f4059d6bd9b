"""What goes into the gate and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gatecell.config.profiles import Limits
from gatecell.egress.grants import Grant
from gatecell.gate.files import View
from gatecell.gate.refusal import Guardrail
from gatecell.gate.tool import CompiledTool
from gatecell.workspace.inputs import NO_INPUTS, Inputs


@dataclass(slots=True)
class Request:
    caller: str
    tool: str
    arguments: str
    limits: Mapping[str, float] = field(default_factory=dict)
    inputs: Inputs = NO_INPUTS


class Ask(NamedTuple):
    """Why a person must approve."""

    guardrail: Guardrail
    reason: str


@dataclass(slots=True)
class Passed:
    """A call that no step refused, in the form that was checked and that the tool gets."""

    tool: CompiledTool
    arguments: dict[str, Any]
    text: str
    """The arguments as canonical JSON."""
    digest: str
    """The same for identical calls."""
    argv: tuple[str, ...] | None
    grant: Grant
    scopes: tuple[str, ...]
    asked_limits: Mapping[str, float]
    limits: Limits
    time_set_by: str
    """The budget that gave the call less time than its limits would have, if one did."""
    ask: Ask | None
    view: View | None
    """None for a tool that sees no files."""

    def describe_rights(self) -> tuple[str, ...]:
        lines = self.grant.describe()
        if token := self.tool.spec.token:
            lines += (" ".join(("token for", token.audience, *self.scopes)),)
        return lines
