"""Turns the end of a tool into a result that says what happened and which key changes it."""

from collections.abc import Callable

from gatecell.calls.live import Stopped
from gatecell.cells import Ending
from gatecell.gate.decision import Passed
from gatecell.guest import artifacts, wire
from gatecell.outcomes import Limit, Outcome
from gatecell.units import format_duration, format_size
from gatecell.v1.calls_pb2 import CallResult
from gatecell.v1.enums import WIRE_LIMIT, WIRE_OUTCOME

INTERNAL_ERROR = "The runtime failed. The cause is in the server's log, under this call's id."


def from_ending(passed: Passed, ending: Ending, stopped: Stopped | None) -> CallResult:
    outcome, message = _outcome(passed, ending, stopped)
    notes = [message]
    if ending.limit is Limit.TIME and ending.throttled:
        notes.append(f"It was slowed by its cap of {_cap(passed, 'cpus', '{:g} CPU'.format)}.")
    if ending.truncated:
        cap = _cap(passed, "output", format_size)
        notes.append(f"The output passed its limit of {cap}, so its middle was left out.")
    result = CallResult(
        outcome=WIRE_OUTCOME[outcome],
        message=" ".join(filter(None, notes)),
        exit_code=ending.exit_code,
        stdout=ending.stdout,
        stderr=ending.stderr,
        truncated=ending.truncated,
        wall_time=ending.wall_time,
        cpu_time=ending.cpu_time,
        peak_memory=ending.peak_memory,
    )
    if ending.limit:
        result.limit = WIRE_LIMIT[ending.limit]
    # A result schema says all that may come back.
    if ending.pictures and passed.tool.spec.output.result_schema is None:
        _add_pictures(result, ending.pictures)
    return result


def _add_pictures(result: CallResult, pictures: tuple[bytes, ...]) -> None:
    for number, picture in enumerate(pictures, 1):
        if result.ByteSize() + len(picture) > artifacts.ROOM:
            result.message = f"{result.message} Picture {number} did not fit the result.".lstrip()
        elif kind := artifacts.picture_format(picture):
            result.files.artifacts.add(
                path=f"picture-{number}.{kind}".encode(),
                media_type=f"image/{kind}",
                size=len(picture),
                content=picture,
            )


def _outcome(passed: Passed, ending: Ending, stopped: Stopped | None) -> tuple[Outcome, str]:
    if ending.limit:
        return Outcome.LIMIT_EXCEEDED, describe_limit(passed, ending.limit)
    if ending.exit_code == 0:
        declared = passed.tool.declared_output
        misfit = declared and declared.fault(ending.structured)
        return (Outcome.FAILED, f"The tool ran. {misfit}") if misfit else (Outcome.OK, "")
    if ending.exit_code is not None and passed.tool.server:
        if ending.exit_code == wire.TOOL_ERROR:
            return Outcome.FAILED, "The tool reported an error."
        return Outcome.FAILED, "The tool's server gave no answer that can be used."
    if ending.exit_code is not None:
        return Outcome.FAILED, f"The tool exited with code {ending.exit_code}."
    return (stopped.outcome, str(stopped)) if stopped else (Outcome.ERROR, INTERNAL_ERROR)


def describe_limit(passed: Passed, limit: Limit) -> str:
    if limit is Limit.TIME and passed.time_set_by:
        time = format_duration(passed.limits.timeout)
        return f"The tool used up its time of {time}, all that was left of {passed.time_set_by}."
    cap = {
        Limit.TIME: _cap(passed, "timeout", format_duration),
        Limit.MEMORY: _cap(passed, "memory", format_size),
        Limit.PIDS: _cap(passed, "pids", "{} processes and threads".format),
        Limit.DISK: _cap(passed, "disk", format_size),
    }[limit]
    return f"The tool reached its {limit} limit of {cap}."


def _cap(passed: Passed, name: str, spell: Callable[[float], str]) -> str:
    value, key = getattr(passed.limits, name), f"profiles.{passed.tool.profile}.limits.{name}"
    if value < (most := getattr(passed.tool.limits, name)):
        return f"{spell(value)} (set by this call; {key} is {spell(most)})"
    return f"{spell(value)} ({key})"
