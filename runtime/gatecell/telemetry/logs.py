"""The server's log: its level, its two formats, and the one line that each call gets."""

import logging
import os
import sys
from functools import cache
from typing import Any

import structlog
from structlog.typing import EventDict, Processor

from gatecell.config.telemetry import LogFormat, LogLevel
from gatecell.display import escape
from gatecell.telemetry.report import Report
from gatecell.telemetry.stderr import Lines

_log = structlog.get_logger()


@cache
def lines() -> Lines:
    # If standard error was closed at the start, its number now belongs to some other file.
    return Lines(2 if sys.__stderr__ else os.open(os.devnull, os.O_WRONLY))


def configure(level: LogLevel, form: LogFormat | None = None) -> None:
    terminal = os.isatty(2)
    render: list[Processor] = [structlog.processors.JSONRenderer()]
    if form == "text" or (form is None and terminal):
        colours = terminal and not os.environ.get("NO_COLOR")
        render = [_escaped, structlog.dev.ConsoleRenderer(colors=colours, sort_keys=False)]
    structlog.configure(
        [
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            structlog.processors.format_exc_info,
            *render,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: lines(),
    )
    # Below a warning, libraries log URLs and headers.
    logging.basicConfig(level=logging.WARNING, handlers=[_FromLibraries()], force=True)


def call_ended(report: Report, trace_id: str | None) -> None:
    fields: dict[str, Any] = {
        "call": report.call,
        "trace_id": trace_id,
        "caller": report.caller,
        "run": report.run,
        "tool": report.tool,
        "outcome": report.outcome.value,
        "guardrail": report.guardrail or None,
        "limit": report.limit and str(report.limit),
        "exit_code": report.exit_code,
        "cell": report.cell or None,
    }
    if phases := report.phases:
        fields["ms"] = round(1000 * (phases[-1][2] - phases[0][1]), 2)
        for phase, start, end in phases:
            name = f"{phase}_ms"
            fields[name] = round(fields.get(name, 0) + 1000 * (end - start), 2)
    _log.info("call ended", **{name: value for name, value in fields.items() if value is not None})


class _FromLibraries(logging.Handler):
    """Left alone, a library's warning would be written straight to a standard error that stalls."""

    def emit(self, record: logging.LogRecord) -> None:
        say = _log.error if record.levelno >= logging.ERROR else _log.warning
        say(record.getMessage(), library=record.name, exc_info=record.exc_info)


def _escaped(_logger: object, _level: str, entry: EventDict) -> EventDict:
    """No text can move the cursor, or start a line that poses as an entry."""
    trace = entry.pop("exception", None)
    shown = {k: v if isinstance(v, int | float) else escape(str(v)) for k, v in entry.items()}
    if trace:
        shown["exception"] = "    " + escape(trace, lines=True).replace("\n", "\n    ")
    return shown
