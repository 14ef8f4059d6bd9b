"""What is put to the test: something that runs one order in one new container."""

import json
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from gatecell import assets
from gatecell.outcomes import Limit, Outcome
from gatecell.verify.check import Breach, CouldNotRun

PROBES = assets.folder("images") / "escape"
Probe = tuple[str, Mapping[str, Any]]
"""`module.function` in `PROBES`, and its keywords."""


@dataclass(frozen=True)
class Order:
    tool: str
    arguments: Mapping[str, Any]
    limits: Mapping[str, float] = field(default_factory=dict)
    run: str = field(default_factory=lambda: secrets.token_hex(8))
    """Its own by default, so that no check taints another or spends its budget."""
    caller: str = "first"
    on_cue: Callable[[str], bytes | None] | None = None
    """Gets the container's id when the probe prints its cue. What it returns is forged: the
    server hears it as the guest's next bytes."""

    @classmethod
    def of(cls, *probes: Probe, tool: str = "plain", **rest: Any) -> "Order":
        names = {"probing", *(name.partition(".")[0] for name, _ in probes)}
        modules = {name: (PROBES / f"{name}.py").read_text() for name in names}
        cue = secrets.token_hex(8)
        return cls(tool, {"modules": modules, "probes": probes, "cue": cue}, **rest)


@dataclass(frozen=True)
class Reply:
    outcome: Outcome
    exit_code: int | None
    stdout: bytes
    stderr: bytes
    container: str
    view: Mapping[str, Any]
    """The engine's account of the container, as `docker inspect` gives it, or its pod."""
    limit: Limit | None = None
    message: str = ""
    given: bytes = b""
    """All that the server sent into the container."""

    def answers(self) -> list[Mapping[str, Any]]:
        """What each probe found, to be read with `seen`."""
        if self.outcome is not Outcome.OK:
            raise self.unexpected()
        answers: list[Mapping[str, Any]] = json.loads(self.stdout.splitlines()[-1])
        return answers

    def seen(self) -> Any:
        """What the only probe saw."""
        return seen(*self.answers())

    def unexpected(self) -> CouldNotRun:
        complaint = last_line(self.stderr)
        return CouldNotRun(f"the call ended as {self.outcome}. {self.message} {complaint}".strip())


class Subject(Protocol):
    async def run(self, order: Order) -> Reply:
        """Cancelling this ends the container."""

    async def is_active(self, token: str) -> bool:
        """What a service is told when it asks about a call's token."""

    def stored(self) -> Sequence[bytes]:
        """The content of every file in the state folder."""


def seen(answer: Mapping[str, Any]) -> Any:
    if "breach" in answer:
        raise Breach(answer["breach"])
    if "error" in answer:
        raise CouldNotRun(answer["error"])
    return answer["saw"]


def last_line(output: bytes) -> str:
    return output.decode(errors="replace").strip().rpartition("\n")[2]
