"""Metrics, traces and logs."""

from gatecell.config.base import Section


class Telemetry(Section):
    pass
