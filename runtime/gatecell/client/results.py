"""What the clients return."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from gatecell.errors import GatecellError
from gatecell.outcomes import Limit, Outcome
from gatecell.v1.calls_pb2 import Allowance, CallResult, EgressRefusal
from gatecell.v1.enums import LIMIT, OUTCOME


@dataclass(frozen=True)
class Result:
    """How a call ended, or that it waits for a person. The fields are those of `CallResult`."""

    outcome: Outcome
    message: str
    exit_code: int | None
    stdout_bytes: bytes
    stderr_bytes: bytes
    truncated: bool
    limit: Limit | None
    guardrail: str | None
    call_id: str
    tool: str = field(repr=False)
    run_id: str | None = field(repr=False)
    cell_id: str | None = field(repr=False)
    wall_time: float = field(repr=False)
    cpu_time: float = field(repr=False)
    peak_memory: int = field(repr=False)
    budget_left: Allowance | None = field(repr=False)
    modified_arguments: str | None = field(repr=False)
    egress_refusals: tuple[EgressRefusal, ...] = field(repr=False)
    requests_sent: int = field(repr=False)

    @property
    def ok(self) -> bool:
        return self.outcome is Outcome.OK

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_bytes.decode(errors="replace")

    @classmethod
    def read(cls, wire: CallResult) -> "Result":
        if not wire.outcome:
            raise GatecellError(
                f"The server is stopping. Call {wire.call_id} is approved and runs when it is back."
            )
        return cls(
            outcome=OUTCOME[wire.outcome],
            message=wire.message,
            exit_code=wire.exit_code if wire.HasField("exit_code") else None,
            stdout_bytes=wire.stdout,
            stderr_bytes=wire.stderr,
            truncated=wire.truncated,
            limit=LIMIT.get(wire.limit),
            guardrail=wire.guardrail or None,
            call_id=wire.call_id,
            tool=wire.tool,
            run_id=wire.run_id or None,
            cell_id=wire.cell_id or None,
            wall_time=wire.wall_time,
            cpu_time=wire.cpu_time,
            peak_memory=wire.peak_memory,
            budget_left=wire.budget_left if wire.HasField("budget_left") else None,
            modified_arguments=wire.modified_arguments or None,
            egress_refusals=tuple(wire.egress_refusals),
            requests_sent=wire.requests_sent,
        )


class Output(NamedTuple):
    """A piece of live output. It may end in the middle of a line or a character."""

    call_id: str
    stream: Literal["stdout", "stderr"]
    data: bytes


class Tool(NamedTuple):
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema that model APIs take as it is."""
    tier: str
