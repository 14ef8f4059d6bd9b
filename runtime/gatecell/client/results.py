"""What the clients return."""

import json
import os
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from gatecell.errors import GatecellError
from gatecell.outcomes import Limit, Outcome
from gatecell.v1 import runtime_pb2
from gatecell.v1.calls_pb2 import Allowance, CallResult, EgressRefusal, Finding
from gatecell.v1.enums import CHANGE_KIND, LIMIT, OUTCOME
from gatecell.v1.files_pb2 import FileReport


class Change(NamedTuple):
    kind: str
    """`added`, `modified` or `removed`."""
    path: str


class Artifact(NamedTuple):
    """A file that a call made."""

    path: str
    media_type: str
    size: int
    content: bytes | None
    """None if it did not fit the result; then download the path."""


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
    for_model: str = field(repr=False)
    """The text to give the model, in the tool role."""
    findings: tuple[Finding, ...] = field(repr=False)
    tainted: bool = field(repr=False)
    files: FileReport = field(repr=False, default_factory=FileReport)

    @property
    def ok(self) -> bool:
        return self.outcome is Outcome.OK

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_bytes.decode(errors="replace")

    @property
    def snapshot(self) -> int:
        """The run's snapshot after a call that saw the workspace."""
        return self.files.snapshot

    @property
    def changes(self) -> list[Change]:
        """The first 100; `files.changed` says how many there are."""
        return [
            Change(
                CHANGE_KIND[change.kind],
                os.fsdecode(change.entry.path),
            )
            for change in self.files.changes
        ]

    @property
    def artifacts(self) -> list[Artifact]:
        return [
            Artifact(
                os.fsdecode(made.path),
                made.media_type,
                made.size,
                made.content if made.HasField("content") else None,
            )
            for made in self.files.artifacts
        ]

    @property
    def skipped(self) -> dict[str, str]:
        """The paths that were not kept, each with the reason."""
        return {os.fsdecode(skipped.path): skipped.reason for skipped in self.files.skipped}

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
            for_model=wire.for_model,
            findings=tuple(wire.findings),
            tainted=wire.tainted,
            files=wire.files,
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

    @classmethod
    def read(cls, wire: runtime_pb2.Tool) -> "Tool":
        return cls(wire.name, wire.description, json.loads(wire.parameters), wire.tier)
