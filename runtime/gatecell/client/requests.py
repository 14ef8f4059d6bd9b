"""Each method of the clients, as the RPC that it makes and the way it reads the answer."""

import json
import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from google.protobuf.message import Message

from gatecell.client.results import Output, Result, Tool
from gatecell.errors import BadRequest, TimedOut
from gatecell.units import parse_duration, parse_size
from gatecell.v1 import console_pb2, oversight_pb2, runtime_pb2
from gatecell.v1.calls_pb2 import OUTCOME_NEEDS_APPROVAL, Allowance, Run
from gatecell.v1.files_pb2 import InputFile
from gatecell.v1.oversight_pb2 import Approval, WatchApprovalsResponse

Arguments = Mapping[str, Any] | str | None
"""A mapping, or the JSON text that the model wrote."""

_LIMITS: dict[str, Callable[[Any], float]] = {
    "cpus": float,
    "memory": parse_size,
    "pids": int,
    "disk": parse_size,
    "timeout": parse_duration,
    "output": parse_size,
}


@dataclass(slots=True)
class Rpc[T]:
    method: str
    request: Message
    read: Callable[[Any], T]
    """For a stream it reads each message, and None stands for one to skip."""
    timeout: float | None = None
    patient: bool = False
    """Whether to wait for a server that is down, and to ask again if the connection breaks."""


def execute(
    tool: str,
    arguments: Arguments = None,
    *,
    run_id: str | None = None,
    idempotency_key: str | None = None,
    limits: Mapping[str, float | str] | None = None,
    files: Mapping[str, bytes | str] | None = None,
    trusted: bool = False,
    approval_wait: float = 0,
    timeout: float | None = None,
) -> Rpc[Result]:
    """Makes a call. Refusals and failures come back as outcomes, not as exceptions.

    `limits` lowers the profile's caps, as in `{"timeout": "5s"}`. `approval_wait` is how many
    seconds to wait for a person before returning `needs_approval`. When `timeout` passes, the
    client raises `TimedOut`, and the call is cancelled unless it has an idempotency key.
    `files` maps paths to content that this call alone finds in its working directory. They taint
    the run, unless `trusted` vouches that no outsider wrote them.
    """
    request = runtime_pb2.ExecuteRequest(
        tool=_encodable(tool),
        arguments=_json(arguments),
        run_id=run_id or "",
        idempotency_key=idempotency_key or "",
        limits=_limits(limits) if limits else None,
        approval_wait=approval_wait,
        files=[_input_file(*file, trusted) for file in files.items()] if files else None,
    )
    return Rpc("Execute", request, _result, timeout)


def _streamed[**P](
    build: Callable[P, Rpc[Result]], *, raw: bool
) -> Callable[P, Rpc[Output | Result | None]]:
    def stream(*args: P.args, **kwargs: P.kwargs) -> Rpc[Output | Result | None]:
        """As `execute`, but yields each `Output` as it is written, and the `Result` last.

        The first `Output` is empty, and comes at once to give the call's id. `stream` is screened
        for a model, a line at a time; `stream_raw` gives the exact bytes.
        """
        return _as_stream(build(*args, **kwargs), raw)

    return stream


stream = _streamed(execute, raw=False)
stream_raw = _streamed(execute, raw=True)


def _as_stream(call: Rpc[Result], raw: bool) -> Rpc[Output | Result | None]:
    assert isinstance(call.request, runtime_pb2.ExecuteRequest)
    call_id = ""

    def read(event: runtime_pb2.ExecuteStreamResponse) -> Output | Result | None:
        nonlocal call_id
        kind = event.WhichOneof("event")
        if kind == "stdout" or kind == "stderr":
            return Output(call_id, kind, getattr(event, kind))
        if kind == "call_id":
            call_id = event.call_id
            return Output(call_id, "stdout", b"")
        return _result(event) if kind == "result" else None

    request = runtime_pb2.ExecuteStreamRequest(call=call.request, raw=raw)
    return Rpc("ExecuteStream", request, read, call.timeout)


def wait(call_id: str, timeout: float | None = None) -> Rpc[Result]:
    """The final result of a call, through any restart of the server. Raises `TimedOut`."""

    def read(response: runtime_pb2.GetCallResponse) -> Result:
        if response.result.outcome in (0, OUTCOME_NEEDS_APPROVAL):
            raise TimedOut(f"Call {call_id} has not ended yet.")
        return _result(response)

    seconds = math.inf if timeout is None else timeout
    return Rpc("GetCall", runtime_pb2.GetCallRequest(call_id=call_id), read, seconds, patient=True)


def get_call(
    call_id: str = "", *, run_id: str = "", idempotency_key: str = ""
) -> Rpc[Result | None]:
    """A call's result so far: `needs_approval` while it waits for a person, None while it runs."""
    request = runtime_pb2.GetCallRequest(
        call_id=call_id, run_id=run_id, idempotency_key=idempotency_key
    )
    return Rpc(
        "GetCall", request, lambda answer: _result(answer) if answer.result.outcome else None
    )


def cancel(call_id: str = "", *, run_id: str = "", idempotency_key: str = "") -> Rpc[Result]:
    """Ends a call that waits or runs, and returns its final result."""
    request = runtime_pb2.CancelCallRequest(
        call_id=call_id, run_id=run_id, idempotency_key=idempotency_key
    )
    return Rpc("CancelCall", request, _result)


def list_tools() -> Rpc[list[Tool]]:
    """The tools that this caller may use."""
    request = runtime_pb2.ListToolsRequest()
    return Rpc("ListTools", request, lambda answer: list(map(Tool.read, answer.tools)))


def capacity() -> Rpc[int]:
    """How many calls at once keep the server busy."""
    return Rpc("ListTools", runtime_pb2.ListToolsRequest(), attrgetter("capacity"))


def open_run(
    run_id: str,
    *,
    subject: str | None = None,
    scope: Mapping[str, Sequence[str | float]] | None = None,
    deadline: float | None = None,
) -> Rpc[Run]:
    """Starts a run for the end user `subject`, or returns it. `deadline` is seconds from now."""
    request = runtime_pb2.OpenRunRequest(
        run_id=run_id, subject=subject or "", scope=_json(scope), deadline=deadline
    )
    return Rpc("OpenRun", request, attrgetter("run"))


def renew_run(run_id: str, *, deadline: float | None = None) -> Rpc[Run]:
    """Gives a run a fresh budget for a new user turn, up to the operator's ceiling."""
    request = runtime_pb2.RenewRunRequest(run_id=run_id, deadline=deadline)
    return Rpc("RenewRun", request, attrgetter("run"))


def report_cost(run_id: str, cost: float) -> Rpc[Run]:
    """Adds model spend to a run's cost."""
    request = runtime_pb2.ReportCostRequest(run_id=run_id, cost=cost)
    return Rpc("ReportCost", request, attrgetter("run"))


def list_approvals() -> Rpc[list[Approval]]:
    """The calls that wait for this reviewer, oldest first, without their full arguments."""
    request = oversight_pb2.ListApprovalsRequest()
    return Rpc("ListApprovals", request, lambda answer: list(answer.approvals))


def get_approval(call_id: str) -> Rpc[Approval]:
    """All that a reviewer should see of a waiting call."""
    request = oversight_pb2.GetApprovalRequest(call_id=call_id)
    return Rpc("GetApproval", request, attrgetter("approval"))


def watch_approvals() -> Rpc[WatchApprovalsResponse | None]:
    """The calls that wait now, then each change, until the server stops."""
    return Rpc("WatchApprovals", oversight_pb2.WatchApprovalsRequest(), lambda event: event)


def approve(approval: Approval, *, arguments: Arguments = None) -> Rpc[None]:
    """Lets the call that `get_approval` showed run once, with `arguments` if they are given."""
    if not approval.binding:
        raise BadRequest("Approve what get_approval() shows; a list does not hold the arguments.")
    request = oversight_pb2.ApproveRequest(
        call_id=approval.call_id,
        binding=approval.binding,
        arguments=None if arguments is None else _json(arguments),
    )
    return Rpc("Approve", request, _nothing)


def deny(call_id: str, reason: str = "") -> Rpc[None]:
    """Ends a waiting call. The model gets `reason`."""
    return Rpc("Deny", oversight_pb2.DenyRequest(call_id=call_id, reason=reason), _nothing)


def list_runs(caller: str = "") -> Rpc[list[Run]]:
    """The runs that were used last."""
    request = oversight_pb2.ListRunsRequest(caller=caller)
    return Rpc("ListRuns", request, lambda answer: list(answer.runs))


def extend_run(
    caller: str,
    run_id: str,
    *,
    steps: int = 0,
    time: float = 0,
    cost: float = 0,
    refusals: int = 0,
    deadline: float | None = None,
) -> Rpc[Run]:
    """Adds to a run's budget. With nothing given, adds the caller's whole budget once more."""
    by = Allowance(steps=steps, time=time, cost=cost, refusals=refusals)
    request = oversight_pb2.ExtendRunRequest(
        caller=caller,
        run_id=run_id,
        by=by if by.ListFields() or deadline is not None else None,
        deadline=deadline,
    )
    return Rpc("ExtendRun", request, attrgetter("run"))


def clear_taint(caller: str, run_id: str = "") -> Rpc[None]:
    """Removes the taint mark of a run, or with no run that of the caller's calls without one."""
    request = oversight_pb2.ClearTaintRequest(caller=caller, run_id=run_id)
    return Rpc("ClearTaint", request, _nothing)


def stop(caller: str, run_id: str = "", *, reason: str = "") -> Rpc[int]:
    """Stops a run, or with no run a whole caller, and returns how many calls that ended."""
    request = oversight_pb2.StopRequest(caller=caller, run_id=run_id, reason=reason)
    return Rpc("Stop", request, attrgetter("calls_ended"))


def resume(caller: str, run_id: str = "") -> Rpc[None]:
    """Undoes `stop`."""
    return Rpc("Resume", oversight_pb2.ResumeRequest(caller=caller, run_id=run_id), _nothing)


def status() -> Rpc[oversight_pb2.GetStatusResponse]:
    """How the server is doing."""
    return Rpc("GetStatus", oversight_pb2.GetStatusRequest(), lambda answer: answer)


def sign_in_link(call_id: str = "") -> Rpc[str]:
    """Signs one browser in to the console with this key's rights. Keep it away from the model."""
    request = console_pb2.CreateSignInLinkRequest(call_id=call_id)
    return Rpc("CreateSignInLink", request, attrgetter("url"))


def _result(response: Any) -> Result:
    return Result.read(response.result)


def _input_file(path: str, content: bytes | str, trusted: bool) -> InputFile:
    data = content.encode() if isinstance(content, str) else content
    return InputFile(path=os.fsencode(path), content=data, trusted=trusted)


def _nothing(_response: object) -> None:
    return None


def _json(value: Arguments) -> str:
    if value is None or isinstance(value, str):
        return _encodable(value or "")
    try:
        return _encodable(json.dumps(value, ensure_ascii=False, default=_plain))
    except (TypeError, ValueError, RecursionError) as error:
        raise BadRequest(f"This cannot be sent as JSON: {error}.") from None


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"it holds a {type(value).__name__}")


def _encodable(text: str) -> str:
    """A lone surrogate travels as a JSON escape, for the gate to refuse by name."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _limits(limits: Mapping[str, float | str]) -> runtime_pb2.Limits:
    asked = runtime_pb2.Limits()
    for name, value in limits.items():
        if name not in _LIMITS:
            raise BadRequest(f"There is no limit {name!r}; use {', '.join(_LIMITS)}.")
        try:
            setattr(asked, name, _LIMITS[name](value))
        except (TypeError, ValueError, OverflowError) as error:
            plain = _LIMITS[name] in (int, float)
            problem = f"write a plain number, like 2, not {value!r}" if plain else error
            raise BadRequest(f"limits: {name}: {problem}.") from None
    return asked
