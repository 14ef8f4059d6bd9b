"""What the gate knows of the past. These are stored as JSON: a new field needs a default."""

from dataclasses import dataclass, field, replace
from typing import Literal

from gatecell.workspace.tree import EMPTY, Tree

Meter = Literal["steps", "time", "cost", "refusals"]
METERS: tuple[Meter, ...] = ("steps", "time", "cost", "refusals")
Amounts = dict[Meter, float]
"""A meter that is left out stands at zero."""
ScopeValue = str | int | float


@dataclass(frozen=True, slots=True)
class Mark:
    """One cause of taint."""

    reason: str
    """What was seen, in words that follow "has seen"."""
    call: str = ""
    tool: str = ""


@dataclass(slots=True)
class Account:
    """What a run, or a caller within the hour, has used."""

    spent: Amounts = field(default_factory=dict)
    held: float = 0.0
    """Seconds set aside for running calls, so that parallel calls cannot overspend."""
    exhausted: str = ""
    """The budget that stopped it."""
    stopped: str = ""
    """What its calls are told after an operator stopped it."""
    marks: list[Mark] = field(default_factory=list)
    """Why it is tainted. A caller's marks are those of its calls that have no run."""


@dataclass(slots=True)
class CallerState(Account):
    hour_ends: float = 0.0


@dataclass(slots=True)
class RunState(Account):
    id: str = ""
    subject: str = ""
    scope: dict[str, list[ScopeValue]] = field(default_factory=dict)
    deadline: float | None = None
    renewed: Amounts = field(default_factory=dict)
    """What had been spent at the last renewal."""
    extended: Amounts = field(default_factory=dict)
    """What people have added."""
    failures: dict[str, int] = field(default_factory=dict)
    """For each tool, its failures since its last success."""
    last_call: str = ""
    last_result: str = ""
    repeats: int = 0
    """How many times in a row `last_call` has given `last_result`."""
    origin: str = ""
    """In a family of forks, the first run, which holds what they share."""

    def with_own(self, member: "RunState") -> "RunState":
        """This state, with the fields that `member` keeps to itself. A family shares all others."""
        return replace(self, **{name: getattr(member, name) for name in _OWN})


_OWN = ("id", "stopped", "failures", "last_call", "last_result", "repeats")


@dataclass(slots=True)
class Standing:
    """The state that one call is decided against."""

    now: float
    caller: CallerState = field(default_factory=CallerState)
    run: RunState | None = None
    tree: Tree = EMPTY
    """The run's files. Offline, `workspace.tree.declared` makes one."""
    snapshot: int = 0
    version: str = ""
    """Names that snapshot and no other, even after an expiry has started the numbers again."""

    @property
    def accounts(self) -> tuple[Account, ...]:
        return (self.caller, self.run) if self.run else (self.caller,)
