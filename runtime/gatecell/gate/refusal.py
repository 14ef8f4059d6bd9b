"""How a step of the gate says no."""

from enum import StrEnum

from gatecell.errors import GatecellError
from gatecell.outcomes import Outcome


class Guardrail(StrEnum):
    """The steps of the gate, in the order in which they run."""

    RATE = "rate"
    IDEMPOTENCY = "idempotency"
    RUN = "run"
    ALLOWLIST = "allowlist"
    SCHEMA = "schema"
    VALIDATOR = "validator"
    SCOPE = "scope"
    RULE = "rule"
    BUDGET = "budget"
    TIER = "tier"
    TAINT = "taint"


class Refusal(GatecellError):
    """A step refused the call. The message goes to the model, so it says what would pass."""

    def __init__(self, outcome: Outcome, guardrail: Guardrail, message: str) -> None:
        super().__init__(message)
        self.outcome = outcome
        self.guardrail = guardrail
