"""Exports a span for each call, with a child for each phase. Needs the `otlp` extra.

Spans are made from a call's timeline after it has ended, so a call does no tracing on its way.
"""

import os
import threading
import time
from importlib.metadata import version

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import (
    SERVICE_NAME,
    SERVICE_VERSION,
    OTELResourceDetector,
    Resource,
)
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from gatecell.errors import GatecellError
from gatecell.outcomes import Outcome
from gatecell.telemetry.report import UNKNOWN, Report

_OPERATION = "execute_tool"
_LAST_EXPORT = 2.0
_W3C = TraceContextTextMapPropagator()


class Spans:
    def __init__(self) -> None:
        """Endpoint, headers, TLS, sampler, batching and resource come from the OTEL_* variables."""
        ours = Resource.create({SERVICE_NAME: "gatecell", SERVICE_VERSION: version("gatecell")})
        resource = ours.merge(OTELResourceDetector().detect())
        self._provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        self._provider.add_span_processor(BatchSpanProcessor(_exporter()))
        self._tracer = self._provider.get_tracer("gatecell")

    def ended(self, report: Report) -> str:
        """Returns the id of the call's trace."""
        now, wall = time.monotonic(), time.time_ns()

        def at(moment: float) -> int:
            return wall - int((now - moment) * 1e9)

        phases = report.phases
        start, end = (phases[0][1], phases[-1][2]) if phases else (now, now)
        span = self._tracer.start_span(
            _OPERATION if report.tool == UNKNOWN else f"{_OPERATION} {report.tool}",
            _W3C.extract(report.parent._asdict() if report.parent else {}, Context()),
            attributes=_attributes(report),
            start_time=at(start),
        )
        if span.is_recording():
            if report.outcome is not Outcome.OK:
                span.set_status(trace.StatusCode.ERROR)
            inside = trace.set_span_in_context(span, Context())
            for phase, began, ended in phases:
                self._tracer.start_span(phase.value, inside, start_time=at(began)).end(at(ended))
        span.end(at(end))
        return trace.format_trace_id(span.get_span_context().trace_id)

    def close(self) -> None:
        """The SDK would retry a dead collector for longer than a server may take to stop."""
        last = threading.Thread(target=self._provider.shutdown, daemon=True)
        last.start()
        last.join(_LAST_EXPORT)


def _attributes(report: Report) -> dict[str, str | int]:
    every: dict[str, str | int | None] = {
        "gen_ai.operation.name": _OPERATION,
        "gen_ai.tool.name": report.tool,
        "gen_ai.tool.call.id": report.call,
        "gen_ai.tool.type": "function",
        "error.type": None if report.outcome is Outcome.OK else report.outcome.value,
        "gatecell.caller": report.caller,
        "gatecell.run": report.run,
        "gatecell.outcome": report.outcome.value,
        "gatecell.guardrail": report.guardrail or None,
        "gatecell.limit": report.limit and str(report.limit),
        "container.id": report.cell or None,
        "process.exit.code": report.exit_code,
    }
    return {name: value for name, value in every.items() if value is not None}


def _exporter() -> SpanExporter:
    env = os.environ.get
    protocol = env("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or env("OTEL_EXPORTER_OTLP_PROTOCOL")
    if protocol == "http/protobuf":
        from opentelemetry.exporter.otlp.proto.http import trace_exporter as over_http

        return over_http.OTLPSpanExporter()
    if protocol and protocol != "grpc":
        raise GatecellError(f"The OTLP protocol {protocol!r} is not grpc or http/protobuf.")
    from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as over_grpc

    return over_grpc.OTLPSpanExporter()
