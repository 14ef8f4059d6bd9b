"""Metrics, traces and logs."""

from typing import Literal

from gatecell.config.base import Section
from gatecell.config.secrets import Source

LogLevel = Literal["debug", "info", "warning", "error"]
LogFormat = Literal["json", "text"]


class Telemetry(Section):
    """Logs and metrics. Spans are set up with OpenTelemetry's own OTEL_* variables."""

    log_level: LogLevel | None = None
    """By default `info`, which has a line for each call; `warning` in an embedded server."""
    log_format: LogFormat | None = None
    """By default `text` on a terminal and `json` elsewhere."""
    metrics_token: Source | None = None
    """The bearer token for /metrics. Without one, only the server's own machine can read it."""
