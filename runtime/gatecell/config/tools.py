"""Tools: what each one runs, what it takes, and what the gate holds it to."""

import ast
import importlib.util
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, JsonValue, ValidationInfo, model_validator

from gatecell.builtins.catalog import BUILTINS
from gatecell.config.base import Mistake, Name, Section, beside_the_file, suggest
from gatecell.config.egress import EgressLimits, EgressRule
from gatecell.config.output import Output
from gatecell.config.packages import Packages
from gatecell.config.quantities import Rate
from gatecell.config.rules import Rule
from gatecell.config.tokens import TokenRequest
from gatecell.config.validators import Validator
from gatecell.config.workspaces import Use
from gatecell.config.wrapped import Picked, Word


class Tier(StrEnum):
    READ = "read"
    WRITE = "write"
    CONSEQUENTIAL = "consequential"


class PythonBody(Section):
    """A function whose file is read at load and sent to the cell. The server never imports it."""

    filename: str
    function: str
    source: str


def _read_function(reference: object, info: ValidationInfo) -> PythonBody:
    file, _, function = str(reference).rpartition(":")
    if not file or not function.isidentifier():
        raise ValueError(f"write it as file.py:function, not {reference!r}")
    path = beside_the_file(Path(file), info)
    try:
        source = importlib.util.decode_source(path.read_bytes())
        tree = ast.parse(source, path.name)
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None
    except SyntaxError as error:
        fix = "" if error.lineno else "; save the file as UTF-8"
        raise ValueError(f"{path} is not valid Python: {error}{fix}") from None
    defined = [n.name for n in tree.body if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)]
    if function not in defined:
        raise ValueError(f"{file} has no function {function!r}; {suggest(function, defined)}")
    return PythonBody(filename=path.name, function=function, source=source)


class Tool(Section):
    description: str = ""
    """What the model is told."""
    tier: Tier = Tier.CONSEQUENTIAL
    """`read` and `write` run at once; `consequential` waits for a person."""
    profile: Name | None = None
    """May be left out when the file has one profile."""

    builtin: str | None = None
    """A tool that ships with gatecell."""
    command: tuple[Word, ...] | None = Field(None, min_length=1)
    """An argv, in which {name} stands for an argument. No shell sees it."""
    python: Annotated[PythonBody, BeforeValidator(_read_function)] | None = None
    """A function, as file.py:function. It runs in the cell."""
    wrapped: Picked | None = None
    """`server/tool`, for a tool of a server under `wrapped:`."""
    packages: Packages | None = None
    """For the builtin install_packages: where it installs from."""
    workspace: Use | None = None
    """Left out, a file or code builtin has what it needs, and any other tool has none."""

    parameters: dict[str, JsonValue] | None = None
    """A JSON Schema of the arguments. Undeclared ones are refused."""
    validators: dict[str, Validator] = Field(default={}, alias="validate")
    """A check for each argument that is a path, a query, a URL or a command."""
    scope: dict[str, str] = {}
    """For each argument, the list in the run's scope that must hold its value."""
    rules: tuple[Rule, ...] = ()
    """Conditions under which a call is refused, or a person is asked."""
    sensitive: tuple[str, ...] = ()
    """Arguments that are masked wherever they are recorded."""

    egress: tuple[EgressRule, ...] | None = None
    """Left out, the cell has no proxy at all; empty, it has one that refuses and says why."""
    egress_limits: EgressLimits = EgressLimits()
    """The caps on one call's traffic."""
    token: TokenRequest | None = None
    """Gives each call a GATECELL_TOKEN."""
    unattended: bool = False
    """Accepts that a model's code or files may use this tool's rights with no person looking."""

    untrusted: bool = False
    """Its output taints a run, as that of a tool with egress does."""
    output: Output = Output()
    """How the output is checked, and how much of it a model sees."""

    rate: Rate | None = None
    """For the calls of this tool, by all callers together."""
    price: float = Field(default=0.0, ge=0)
    """What a call adds to the cost in its budgets."""
    polling: bool = False
    """Whether it is normal to repeat the same call and get the same result."""

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        bodies = (self.builtin, self.command, self.python, self.wrapped)
        if sum(body is not None for body in bodies) != 1:
            raise Mistake("give the tool exactly one of builtin:, command:, python: and wrapped:")
        if self.wrapped and self.profile:
            raise Mistake("a wrapped tool has its server's profile; remove this key", "profile")
        if self.builtin is not None and self.builtin not in BUILTINS:
            problem = f"there is no builtin {self.builtin!r}; {suggest(self.builtin, BUILTINS)}"
            raise Mistake(problem, "builtin")
        if self.builtin and self.parameters is not None:
            raise Mistake("a builtin brings its own parameters; remove this key", "parameters")
        if self.builtin and BUILTINS[self.builtin].needs_egress and self.egress is None:
            raise Mistake("add `egress:` with the rules for what it may reach", "builtin")
        if self.builtin == "http_request" and any(rule.tunnel for rule in self.egress or ()):
            raise Mistake("http_request cannot use a tunnel; remove `tunnel: true`", "egress")
        return self

    @model_validator(mode="after")
    def _installs_from_its_index(self) -> Self:
        if self.packages is None and self.builtin == "install_packages":
            example = "{pip: https://packages.example.com/simple}"
            raise Mistake(f"add `packages:` with the index, as in {example}", "builtin")
        if self.packages is not None:
            if self.builtin != "install_packages":
                raise Mistake("only the builtin install_packages takes this key", "packages")
            for key in ("egress", "token"):
                if getattr(self, key) is not None:
                    raise Mistake("this tool reaches only its index; remove this key", key)
            object.__setattr__(self, "egress", self.packages.egress)
        return self

    @model_validator(mode="after")
    def _has_the_workspace_that_it_needs(self) -> Self:
        if self.builtin and not self.runs_code and self.workspace not in (None, self._usual_use):
            problem = f"{self.builtin} always has `workspace: {self._usual_use}`; remove this key"
            raise Mistake(problem, "workspace")
        return self

    @model_validator(mode="after")
    def _is_attended(self) -> Self:
        exposed = (self.egress or self.token) and (self.runs_code or self.use is not Use.NONE)
        if exposed and self.tier != Tier.CONSEQUENTIAL and not self.unattended:
            what = "runs model-written code" if self.runs_code else "sees the workspace"
            raise Mistake(
                f"this tool {what} and has egress or a credential, so it stays"
                " consequential; remove this key, or add `unattended: true` to accept that it can"
                " send out whatever it sees with no person looking",
                "tier",
            )
        return self

    @cached_property
    def use(self) -> Use:
        return self.workspace or self._usual_use

    @property
    def _usual_use(self) -> Use:
        return Use(BUILTINS[self.builtin].workspace) if self.builtin else Use.NONE

    @cached_property
    def paths(self) -> dict[str, Use]:
        """The arguments that name paths in the workspace, and what is done with each."""
        declared = {name: Use.READ for name, check in self.validators.items() if check.path}
        built_in = BUILTINS[self.builtin].paths if self.builtin else {}
        return declared | {name: Use(use) for name, use in built_in.items()}

    @property
    def argument_schema(self) -> dict[str, Any]:
        if self.builtin:
            return BUILTINS[self.builtin].parameters
        return self.parameters or {"type": "object", "properties": {}}

    @property
    def purpose(self) -> str:
        """The description that a model gets."""
        if self.description or not self.builtin:
            return self.description
        builtin = BUILTINS[self.builtin]
        description = builtin.describe(keeps_files=self.use is Use.WRITE)
        if packages := self.packages:
            allowed = f" Allowed: {', '.join(packages.allow)}." if packages.allow else ""
            return f"{description} Installers: {', '.join(packages.indexes)}.{allowed}"
        if self.egress:
            reach = "; ".join(rule.allow for rule in self.egress)
            return f"{description} It can reach only: {reach}"
        return description + (" There is no network." if builtin.runs_code else "")

    @property
    def runs_code(self) -> bool:
        return self.builtin is not None and BUILTINS[self.builtin].runs_code
