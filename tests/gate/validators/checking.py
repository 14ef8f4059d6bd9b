"""A tool with one validated argument, `a`."""

import pytest

from gatecell.config.validators import Validator
from gatecell.gate.arguments import Schema
from gatecell.gate.refusal import Guardrail, Refusal
from gatecell.gate.validators import Validators
from gatecell.outcomes import Outcome


class Checked:
    def __init__(self, schema=None, sensitive=(), **kind):
        schema = Schema({"properties": {"a": schema or {"type": "string"}}})
        self.validators = Validators({"a": Validator(**kind)}, schema, sensitive)

    def passed(self, value):
        arguments, reason = self.validators.check({"a": value})
        assert reason is None
        assert self.validators.check(arguments) == (arguments, None)
        return arguments["a"]

    def passed_or_none(self, value):
        try:
            self.validators.check({"a": value})
        except Refusal:
            return None
        return self.passed(value)

    def refused(self, value):
        with pytest.raises(Refusal) as caught:
            self.validators.check({"a": value})
        assert caught.value.outcome is Outcome.BLOCKED
        assert caught.value.guardrail is Guardrail.VALIDATOR
        return str(caught.value)
