"""Compiles the operator's file, and says who may do what under it."""

from collections.abc import Iterator
from pathlib import Path

from gatecell.config.base import within
from gatecell.config.document import ConfigError, Document
from gatecell.config.root import Config
from gatecell.config.tools import Tool
from gatecell.gate import pinning
from gatecell.gate.policy import Policy
from gatecell.gate.refusal import Guardrail
from gatecell.gate.tool import CompiledTool


def load(file: Path) -> Policy:
    """Raises a ConfigError with the mistakes of every tool, where a server stops at the first."""
    document = Document(file)
    config = document.parse(Config)
    try:
        with document.locating():
            return Policy(config)
    except ConfigError as first:
        raise ConfigError("\n".join(_mistakes(document, config)) or str(first)) from None


def guards(spec: Tool) -> dict[Guardrail, str]:
    """What the operator has set on a tool, under the step that enforces it."""
    validators = (
        f"{argument} as {kind}"
        for argument, validator in spec.validators.items()
        for kind, settings in validator
        if settings
    )
    scope = (f"{argument} in {name}" for argument, name in spec.scope.items())
    found = {
        Guardrail.RATE: str(spec.rate or ""),
        Guardrail.VALIDATOR: ", ".join(validators),
        Guardrail.SCOPE: ", ".join(scope),
        Guardrail.RULE: ", ".join(f"{rule.then} when `{rule.when}`" for rule in spec.rules),
    }
    return {step: text for step, text in found.items() if text}


def permissions(policy: Policy) -> Iterator[tuple[str, str, str, str]]:
    """Caller, tool, tier, and what holds or lets out that tool."""
    for caller in policy.config.callers:
        for name, tool in policy.tools_of(caller).items():
            spec = tool.spec
            notes = [f"{step}: {text}" for step, text in guards(spec).items()]
            notes += [f"reaches {rule.allow}" for rule in spec.egress or ()]
            notes += [f"token for {spec.token.audience}"] if spec.token else []
            notes += ["runs model-written code"] if spec.runs_code else []
            notes += [f"wraps {spec.wrapped}"] if spec.wrapped else []
            yield caller, name, spec.tier, "; ".join(notes)
        for name in policy.caller(caller).tools:
            if why := policy.disabled.get(name):
                yield caller, name, policy.config.tools[name].tier, f"disabled: {why}"


def _mistakes(document: Document, config: Config) -> Iterator[str]:
    disabled = pinning.disabled(config)
    for name in (name for name in config.tools if name not in disabled):
        try:
            with document.locating(), within("tools", name):
                CompiledTool(name, config)
        except ConfigError as error:
            yield str(error)
