"""What a server counts and times. Every label's values come from the config or from a fixed set."""

from functools import cache
from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

from gatecell.errors import Overloaded, RateLimited, RetryLater
from gatecell.outcomes import Outcome
from gatecell.telemetry.report import Report
from gatecell.telemetry.timeline import Phase

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 1800)
_REASONS = {RateLimited: "rate_limited", Overloaded: "overloaded"}
_UNAVAILABLE = "unavailable"


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._calls = self._counter("calls", "Calls that ended.", "outcome")
        self._tool_calls = self._counter(
            "tool_calls", "Calls that ended, by caller and tool.", "caller", "tool", "outcome"
        )
        self._refusals = self._counter("refusals", "Calls that the gate refused.", "guardrail")
        self._limit_hits = self._counter("limit_hits", "Calls that a cap ended.", "tool", "limit")
        self._asked = self._counter("approvals_asked", "Calls that were put before a person.")
        self._turned_away = self._counter(
            "calls_turned_away", "Calls that were told to retry later.", "reason"
        )
        self._rpc_errors = self._counter("rpc_errors", "Requests that got a gRPC error.", "code")
        self._call_seconds = self._histogram(
            "call_seconds", "Time of calls that ran, less any wait for a person.", "tool"
        )
        self._phase_seconds = self._histogram("phase_seconds", "Time in each phase.", "phase")
        # A series that appears with its first event hides that event from `increase()`.
        for outcome in Outcome:
            if outcome is not Outcome.NEEDS_APPROVAL:
                self._calls(outcome)
        for reason in (*_REASONS.values(), _UNAVAILABLE):
            self._turned_away(reason)

    def ended(self, report: Report) -> None:
        self._calls(report.outcome).inc()
        self._tool_calls(report.caller, report.tool, report.outcome).inc()
        if report.guardrail:
            self._refusals(report.guardrail).inc()
        if report.limit:
            self._limit_hits(report.tool, report.limit).inc()
        took = 0.0
        for phase, start, end in report.phases:
            self._phase_seconds(phase).observe(end - start)
            if phase is not Phase.APPROVAL:
                took += end - start
        if report.cell:
            self._call_seconds(report.tool).observe(took)

    def asked(self) -> None:
        self._asked().inc()

    def turned_away(self, error: RetryLater) -> None:
        reason = next((why for kind, why in _REASONS.items() if isinstance(error, kind)), None)
        self._turned_away(reason or _UNAVAILABLE).inc()

    def rpc_failed(self, code: str) -> None:
        self._rpc_errors(code).inc()

    def outcomes(self) -> dict[str, int]:
        """How many calls have ended in each way."""
        return {
            sample.labels["outcome"]: int(sample.value)
            for family in self.registry.restricted_registry(["gatecell_calls_total"]).collect()
            for sample in family.samples
        }

    def _counter(self, name: str, meaning: str, *labels: str) -> Any:
        return _series(Counter(f"gatecell_{name}", meaning, labels, registry=self.registry), labels)

    def _histogram(self, name: str, meaning: str, *labels: str) -> Any:
        made = Histogram(
            f"gatecell_{name}", meaning, labels, registry=self.registry, buckets=_SECONDS
        )
        return _series(made, labels)


def _series(metric: Counter | Histogram, labels: tuple[str, ...]) -> Any:
    """Gives the series for some label values. `labels()` takes longer than the counting does."""
    return cache(metric.labels) if labels else lambda: metric
