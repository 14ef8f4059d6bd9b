"""One tool of the config with all its checks compiled."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from gatecell.config.base import within
from gatecell.config.root import Config
from gatecell.egress.grants import Allowlist, Grant, UnusableArgument, fill_scopes
from gatecell.gate.arguments import Schema
from gatecell.gate.argv import Argv
from gatecell.gate.refusal import Guardrail, Refusal
from gatecell.gate.rules import Rules
from gatecell.gate.validators import Validators
from gatecell.outcomes import Outcome
from gatecell.screening import Screen

_NO_GRANT = Grant()


class CompiledTool:
    """Raises a Mistake, placed from the tool's entry."""

    def __init__(self, name: str, config: Config) -> None:
        self.name = name
        self.spec = spec = config.tools[name]
        self.profile = config.profile_of(spec)
        self.limits = config.profiles[self.profile].limits
        with within("parameters"):
            self.schema = schema = Schema(spec.argument_schema, spec.sensitive)
        for position, argument in enumerate(spec.sensitive):
            schema.argument(argument, "sensitive", position)
        for argument in spec.scope:
            schema.argument(argument, "scope", argument)
        for position, rule in enumerate(spec.egress or ()):
            for argument in rule.arguments:
                schema.argument(argument, "egress", position)
        for argument in spec.token.arguments if spec.token else ():
            schema.argument(argument, "token", "scopes")
        with within("validate"):
            self.validators = Validators(spec.validators, schema, spec.sensitive)
        with within("rules"):
            self.rules = Rules(spec.rules, schema) if spec.rules else None
        with within("command"):
            self.argv = Argv(spec.command, schema) if spec.command else None
        with within("output"):
            self.screen = Screen(spec.output)
        self.exempt_from_taint = name in config.taint.exempt
        with within("egress"):
            self._allowlist = Allowlist(spec.egress, config.secrets) if spec.egress else None

    @cached_property
    def body_digest(self) -> str:
        """Changes when what the tool runs does."""
        keys = {"builtin", "command", "python", "packages", "workspace", "token"}
        body = self.spec.model_dump_json(include=keys)
        return hashlib.sha256(body.encode()).hexdigest()[:32]

    def rights(self, arguments: Mapping[str, Any]) -> tuple[Grant, tuple[str, ...]]:
        """What one call may reach, and the scopes of its token."""
        token = self.spec.token
        try:
            grant = self._allowlist.build(arguments) if self._allowlist else _NO_GRANT
            return grant, fill_scopes(token.scopes, arguments) if token else ()
        except UnusableArgument as error:
            raise Refusal(Outcome.BLOCKED, Guardrail.VALIDATOR, str(error)) from None
