"""A decision of the gate in the words of the audit log."""

from typing import NamedTuple

from gatecell.gate.decision import Passed
from gatecell.gate.refusal import Refusal
from gatecell.outcomes import ALLOWED, Outcome


class Verdict(NamedTuple):
    outcome: str
    guardrail: str = ""
    message: str = ""

    @classmethod
    def of(cls, decision: Passed | Refusal) -> "Verdict":
        if isinstance(decision, Refusal):
            return cls(decision.outcome, decision.guardrail, str(decision))
        return cls(Outcome.NEEDS_APPROVAL, *decision.ask) if decision.ask else cls(ALLOWED)

    @property
    def brief(self) -> str:
        return f"{self.outcome} ({self.guardrail})" if self.guardrail else self.outcome

    def __str__(self) -> str:
        return f"{self.brief}: {self.message}" if self.message else self.brief
