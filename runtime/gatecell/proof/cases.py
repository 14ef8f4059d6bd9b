"""An operator's file of calls, each with the decision that it must get."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, JsonValue, TypeAdapter, model_validator

from gatecell.config.base import Mistake, Section, suggest, within
from gatecell.config.document import ConfigError, Document
from gatecell.config.root import require
from gatecell.errors import BadRequest
from gatecell.gate import budgets
from gatecell.gate.decision import Passed, Request
from gatecell.gate.policy import Policy
from gatecell.gate.refusal import Guardrail, Refusal
from gatecell.gate.state import METERS, Mark, RunState, ScopeValue, Standing
from gatecell.proof.verdict import Verdict
from gatecell.units import parse_duration
from gatecell.workspace.tree import declared

_OBJECT = TypeAdapter(dict[str, JsonValue])


def _as_text(arguments: object) -> str:
    if isinstance(arguments, str):
        return arguments
    try:
        return json.dumps(_OBJECT.validate_python(arguments))
    except ValueError:
        raise ValueError("give keys with JSON values (put dates in quotes), or JSON text") from None


def _scope_value(value: object) -> object:
    if type(value) not in (str, int, float):
        raise ValueError(f"a scope holds strings and numbers, not {value!r}")
    return value


class Spent(Section):
    steps: int = Field(default=0, ge=0)
    time: Annotated[float, BeforeValidator(parse_duration)] = 0.0
    cost: float = Field(default=0.0, ge=0)
    refusals: int = Field(default=0, ge=0)


class Run(Section):
    id: str = "run"
    subject: str = ""
    scope: dict[str, list[Annotated[ScopeValue, BeforeValidator(_scope_value)]]] = {}
    spent: Spent = Spent()
    tainted: bool = False
    files: tuple[str, ...] = ()
    """Names in the workspace; a folder ends with `/`."""
    links: dict[str, str] = {}
    """Symbolic links, with their targets."""

    @model_validator(mode="after")
    def _files_fit_together(self) -> Self:
        for name in (*self.files, *self.links):
            if {"", ".", ".."}.intersection(name.removesuffix("/").split("/")):
                raise Mistake(f"write {name!r} as a plain relative path, like src/app.py")
        try:
            declared(self.files, self.links)
        except BadRequest as error:
            raise Mistake(str(error), "files") from None
        return self


class Call(Section):
    tool: str
    arguments: Annotated[str, BeforeValidator(_as_text)] = "{}"
    caller: str | None = None
    """May be left out when the config has one caller."""
    run: Run | None = None

    def standing(self) -> Standing:
        """All that the gate knows of the past when this call arrives."""
        standing = Standing(time.time())
        budgets.turn_the_hour(standing.caller, standing.now)
        if run := self.run:
            standing.run = RunState(id=run.id, subject=run.subject, scope=run.scope)
            standing.run.spent = {meter: getattr(run.spent, meter) for meter in METERS}
            standing.run.marks = [Mark("untrusted text")] * run.tainted
            standing.tree = declared(run.files, run.links)
        return standing

    def caller_in(self, policy: Policy) -> str:
        """An unknown caller is a mistake: it has no tools, so every refusal would seem to hold."""
        callers = policy.config.callers
        if self.caller is None and len(callers) != 1:
            raise Mistake(f"name the caller; {suggest('', callers)}")
        name = next(iter(callers)) if self.caller is None else self.caller
        require("caller", name, callers, "caller")
        return name

    def decide(self, policy: Policy) -> Passed | Refusal:
        request = Request(self.caller_in(policy), self.tool, self.arguments)
        return policy.decide(request, self.standing())


class Case(Call):
    name: str = ""
    expect: Literal["allowed", "needs_approval", "blocked", "invalid", "over_budget"]
    guardrail: Guardrail | None = None
    message: str = ""
    """Text that the message must contain."""

    def mismatch(self, got: Verdict) -> str | None:
        expected = Verdict(self.expect, self.guardrail or "")
        if got.outcome != self.expect or self.guardrail not in (None, got.guardrail):
            return f"expected {expected}, got {got}"
        if self.message not in got.message:
            return f"expected a message with {self.message!r}, got {got}"
        return None


class Cases(Section):
    cases: list[Case] = Field(min_length=1)


class Finding(NamedTuple):
    name: str
    failure: str | None
    """With its file and line."""


def run(policy: Policy, file: Path) -> Iterator[Finding]:
    """Raises a ConfigError, before any case is tried, if the file has a mistake."""
    document = Document(file)
    cases = document.parse(Cases).cases
    for position, case in enumerate(cases):
        with document.locating(), within("cases", position):
            case.caller_in(policy)
    for position, case in enumerate(cases):
        name, failure = case.name or f"{case.tool} {case.arguments}"[:100], None
        try:
            with document.locating():
                if problem := case.mismatch(Verdict.of(case.decide(policy))):
                    raise Mistake(problem, "cases", position)
        except ConfigError as located:
            failure = str(located)
        yield Finding(name, failure)
