"""Sends each call's report to the log, and to a collector if the environment names one."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import structlog

from gatecell.errors import GatecellError
from gatecell.telemetry import logs
from gatecell.telemetry.report import Report

if TYPE_CHECKING:
    from gatecell.telemetry.spans import Spans

_log = structlog.get_logger()


@contextmanager
def opened() -> Iterator[Callable[[Report], None]]:
    spans = _spans() if _export_is_asked_for() else None

    def send(report: Report) -> None:
        trace_id = spans.ended(report) if spans else report.parent and report.parent.trace_id
        logs.call_ended(report, trace_id)

    try:
        yield send
    finally:
        if spans:
            spans.close()


def _export_is_asked_for() -> bool:
    env = os.environ.get
    if env("OTEL_SDK_DISABLED", "").lower() == "true":
        return False
    if exporters := env("OTEL_TRACES_EXPORTER"):
        return "otlp" in exporters.replace(" ", "").lower().split(",")
    return bool(env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or env("OTEL_EXPORTER_OTLP_ENDPOINT"))


def _spans() -> "Spans | None":
    """A platform may set these variables for every process, so a fault in them stops no server."""
    try:
        from gatecell.telemetry.spans import Spans

        return Spans()
    except ImportError:
        _log.error("spans are not exported", cause="Install the extra: gatecell[otlp].")
    except (GatecellError, OSError, ValueError) as error:
        _log.error("spans are not exported", cause=str(error))
    return None
