"""One tool of the config with all its checks compiled."""

import hashlib
import shlex
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from gatecell.config.base import Mistake, within
from gatecell.config.root import Config
from gatecell.config.wrapped import Wrapped, pool_of
from gatecell.display import escape
from gatecell.egress.grants import Allowlist, Grant, UnusableArgument, fill_scopes
from gatecell.gate.arguments import Schema
from gatecell.gate.argv import Argv
from gatecell.gate.declared_output import DeclaredOutput
from gatecell.gate.refusal import Guardrail, Refusal
from gatecell.gate.rules import Rules
from gatecell.gate.validators import Validators
from gatecell.outcomes import Outcome
from gatecell.screening import Screen

_NO_GRANT = Grant()


class CompiledTool:
    """Raises a Mistake, placed from the tool's entry. A wrapped tool must have a pin."""

    def __init__(self, name: str, config: Config) -> None:
        self.name = name
        self.spec = spec = config.tools[name]
        self.profile = config.profile_of(spec)
        self.limits = config.profiles[self.profile].limits
        self.pool = self.profile
        """Names the cells that serve it."""
        self.server: Wrapped | None = None
        self.pinned = ""
        """The digest of a wrapped tool's definition."""
        self.declared_output: DeclaredOutput | None = None
        if spec.wrapped:
            self._take_pin(config)
        self.schema = schema = self._schema(written=spec.parameters is not None)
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

    def _take_pin(self, config: Config) -> None:
        """A model gets the operator's words, or else the pinned ones; never a running server's."""
        spec = self.spec
        assert spec.wrapped is not None
        definition = config.pins.accepted[str(spec.wrapped)].definition
        self.server, self.pinned = config.wrapped[spec.wrapped.server], definition.digest
        self.pool = pool_of(spec.wrapped.server)
        if definition.output_schema is not None and spec.output.result_schema is None:
            try:
                self.declared_output = DeclaredOutput(definition.output_schema)
            except Mistake as mistake:
                raise _unusable("output schema", mistake, "an `output.schema`") from None
        words = {
            "description": spec.description or definition.description or "",
            "parameters": definition.input_schema if spec.parameters is None else spec.parameters,
        }
        self.spec = spec.model_copy(update=words)

    def _schema(self, written: bool) -> Schema:
        try:
            return Schema(self.spec.argument_schema, self.spec.sensitive)
        except Mistake as mistake:
            if written or not self.server:
                raise mistake.under("parameters") from None
            raise _unusable("schema", mistake, "`parameters:`") from None

    @cached_property
    def body_digest(self) -> str:
        """Changes when what the tool runs does."""
        keys = {"builtin", "command", "python", "packages", "workspace", "token"}
        body = self.spec.model_dump_json(include=keys)
        if self.server:
            body += self.server.model_dump_json(include={"command", "env", "ahead"}) + self.pinned
        return hashlib.sha256(body.encode()).hexdigest()[:32]

    def describe_body(self) -> str:
        """What the tool runs, for a reviewer."""
        spec = self.spec
        if spec.python:
            return f"python: {spec.python.filename}:{spec.python.function} ({self.body_digest})"
        if self.server:
            command = shlex.join(self.server.command)
            return f"wrapped: {spec.wrapped} of `{command}` (definition {self.pinned})"
        if spec.command:
            return f"command: {shlex.join(spec.command)}"
        return f"builtin: {spec.builtin}"

    def rights(self, arguments: Mapping[str, Any]) -> tuple[Grant, tuple[str, ...]]:
        """What one call may reach, and the scopes of its token."""
        token = self.spec.token
        try:
            grant = self._allowlist.build(arguments) if self._allowlist else _NO_GRANT
            return grant, fill_scopes(token.scopes, arguments) if token else ()
        except UnusableArgument as error:
            raise Refusal(Outcome.BLOCKED, Guardrail.VALIDATOR, str(error)) from None


def _unusable(what: str, mistake: Mistake, instead: str) -> Mistake:
    where = escape("/".join(map(str, mistake.place))) or "its root"
    return Mistake(
        f"the server's {what} cannot be used, at {where}: {escape(mistake.problem)}."
        f" Give the tool {instead} of your own",
        "wrapped",
    )
