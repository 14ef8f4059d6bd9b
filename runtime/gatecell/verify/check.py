"""A check, and what it can find."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from gatecell.config.base import suggest
from gatecell.errors import GatecellError

if TYPE_CHECKING:
    from gatecell.verify.trial import Trial

Judge = Callable[["Trial"], Awaitable[str]]
"""Returns what it saw if the wall held. Otherwise it raises `Breach` or `CouldNotRun`."""


class Breach(Exception):
    """A wall did not hold."""


class CouldNotRun(Exception):
    """Nothing was shown either way."""


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    COULD_NOT_RUN = "could-not-run"


@dataclass(frozen=True)
class Check:
    name: str
    """The group, a dot, and the check's own name."""
    claim: str
    judge: Judge

    @property
    def group(self) -> str:
        return self.name.partition(".")[0]


@dataclass(frozen=True)
class Finding:
    check: Check
    verdict: Verdict
    detail: str
    """It may quote a cell."""
    seconds: float


class Group(list[Check]):
    """Collects checks under one name."""

    def __init__(self, name: str) -> None:
        self._name = name

    def check(self, name: str, claim: str) -> Callable[[Judge], Judge]:
        def add(judge: Judge) -> Judge:
            self.append(Check(f"{self._name}.{name}", claim, judge))
            return judge

        return add

    def inside(
        self, name: str, claim: str, probe: str = "", /, by_kernel: bool = False, **keywords: Any
    ) -> None:
        """A check that only a probe can judge. By default the probe has the check's name.

        With `by_kernel`, it is told whether it runs under gVisor.
        """

        @self.check(name, claim)
        async def _(trial: "Trial") -> str:
            known = {"gvisor": trial.gvisor} if by_kernel else {}
            return str(await trial.look(probe or f"{self._name}.{name}", **keywords | known))


def nothing(kind: str, found: Iterable[object]) -> str:
    if listed := ", ".join(map(str, found)):
        raise Breach(f"{kind}: {listed}")
    return "none found"


def select(checks: Sequence[Check], names: Sequence[str]) -> list[Check]:
    """The checks with these names or in these groups, or all if none is named."""
    known = dict.fromkeys([*(check.group for check in checks), *(check.name for check in checks)])
    for name in names:
        if name not in known:
            raise GatecellError(f"There is no check or group {name!r}; {suggest(name, known)}")
    return [check for check in checks if not names or {check.name, check.group} & set(names)]
