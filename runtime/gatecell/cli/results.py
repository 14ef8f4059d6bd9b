"""Shows a call's output as it comes, and then its outcome."""

import base64
import codecs
import dataclasses
import sys
from typing import TYPE_CHECKING, Any, TextIO

from gatecell.cli import terminal
from gatecell.display import escape
from gatecell.outcomes import Outcome

if TYPE_CHECKING:
    from gatecell.client.results import Output, Result

EXIT_CODES = {
    Outcome.OK: 0,
    Outcome.FAILED: 3,
    Outcome.BLOCKED: 4,
    Outcome.INVALID: 5,
    Outcome.NEEDS_APPROVAL: 6,
    Outcome.DENIED: 7,
    Outcome.OVER_BUDGET: 8,
    Outcome.LIMIT_EXCEEDED: 9,
    Outcome.CANCELLED: 10,
    Outcome.INTERRUPTED: 11,
    Outcome.ERROR: 12,
}
STILL_RUNNING = 13
_COLOURS = {Outcome.OK: "green", Outcome.NEEDS_APPROVAL: "yellow"}


class Report:
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._outlets = {"stdout": _Outlet(sys.stdout), "stderr": _Outlet(sys.stderr)}

    def live(self, output: "Output") -> None:
        if not self._as_json:
            self._outlets[output.stream].write(output.data)

    def finish(self, result: "Result") -> int:
        """Shows what has not been shown, and returns the exit code."""
        if self._as_json:
            terminal.print_json(_as_data(result))
            return EXIT_CODES[result.outcome]
        was_live = any(outlet.written for outlet in self._outlets.values())
        self._outlets["stdout"].finish(result.stdout_bytes)
        self._outlets["stderr"].finish(result.stderr_bytes)
        if result.truncated:
            end = f" `gatecell calls get {result.call_id}` shows its end." if was_live else ""
            terminal.say(f"The output was cut at its limit.{end}", "yellow")
        if result.modified_arguments:
            terminal.say(f"A reviewer changed the arguments to {result.modified_arguments}")
        for refusal in result.egress_refusals:
            terminal.say(f"Not sent: {refusal.request}: {refusal.message}", "yellow")
        if result.findings:
            terminal.say("The output holds text that reads like instructions.", "yellow")
        say_outcome(result)
        return EXIT_CODES[result.outcome]


def say_outcome(result: "Result") -> None:
    facts = [f"call {result.call_id}"]
    if result.exit_code:
        facts.append(f"exit code {result.exit_code}")
    if result.cell_id:
        facts.append(f"{result.wall_time * 1000:.0f} ms")
    line = f"{result.outcome}{': ' if result.message else ''}{result.message} ({', '.join(facts)})"
    terminal.say(line, _COLOURS.get(result.outcome, "red"))


class _Outlet:
    """Passes bytes to a pipe or file as they are, and to a terminal only as escaped text."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._is_terminal = stream.isatty()
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        self._mid_line = False
        self.written = 0

    def write(self, data: bytes, *, last: bool = False) -> None:
        self.written += len(data)
        self._mid_line = not data.endswith(b"\n") if data else self._mid_line
        if self._is_terminal:
            self._stream.write(escape(self._decoder.decode(data, last), lines=True))
        else:
            self._stream.buffer.write(data)
        self._stream.flush()

    def finish(self, kept: bytes) -> None:
        """Ends the line wherever the outcome will follow, so that it starts one of its own."""
        self.write(kept[self.written :], last=True)
        if self._mid_line and (self._is_terminal or self._stream is sys.stderr):
            self.write(b"\n")


def _as_data(result: "Result") -> dict[str, Any]:
    data = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    for stream in ("stdout", "stderr"):
        raw, data[stream] = data.pop(f"{stream}_bytes"), getattr(result, stream)
        if data[stream].encode() != raw:
            data[f"{stream}_base64"] = base64.b64encode(raw).decode()
    return data
