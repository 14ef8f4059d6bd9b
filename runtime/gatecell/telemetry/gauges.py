"""A server's status as Prometheus gauges, made afresh for each scrape."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from gatecell.telemetry import logs
from gatecell.v1.oversight_pb2 import GetStatusResponse

_OF_A_POOL = (
    ("cells_warm", "Cells that wait for a call.", "warm"),
    ("cells_busy", "Cells that serve a call.", "busy"),
    ("calls_queued", "Calls that wait for a cell.", "queued"),
)


@dataclass
class Gauges:
    status: GetStatusResponse
    write_failures: int
    tls_expiry: float | None

    def collect(self) -> Iterator[Metric]:
        status = self.status
        info = GaugeMetricFamily("gatecell_info", "Always 1.", labels=("version", "config"))
        info.add_metric((status.version, status.config), 1)
        yield info
        for name, meaning, value in self._plain():
            yield GaugeMetricFamily(f"gatecell_{name}", meaning, value)
        for name, meaning, field in _OF_A_POOL:
            family = GaugeMetricFamily(f"gatecell_{name}", meaning, labels=("profile",))
            for pool in status.pools:
                family.add_metric((pool.name,), getattr(pool, field))
            yield family
        yield CounterMetricFamily(
            "gatecell_store_write_failures", "Commits that failed.", self.write_failures
        )
        yield CounterMetricFamily(
            "gatecell_log_lines_dropped", "Lines that stderr did not take.", logs.lines().dropped
        )

    def _plain(self) -> Iterator[tuple[str, str, float]]:
        status = self.status
        yield "engine_up", "Whether the engine answers.", status.engine_up
        yield "store_up", "Whether the store can be read and written.", status.store_up
        yield "draining", "Whether the server is stopping.", status.draining
        yield "config_reload_ok", "0 if the last reload was refused.", not status.reload_failed
        yield "state_free_bytes", "Free space for the state folder.", status.state_free
        yield "state_size_bytes", "Size of the state folder's file system.", status.state_size
        yield "cells_capacity", "Cells that may be alive at once.", status.capacity
        yield "queue_oldest_seconds", "Wait of the oldest queued call.", status.queue_oldest
        if status.HasField("approvals_waiting"):
            yield "approvals_waiting", "Calls that wait for a person.", status.approvals_waiting
            yield "approvals_oldest_seconds", "Wait of the oldest of them.", status.approvals_oldest
            if status.store == "postgres":
                yield "servers_alive", "Servers that share the store.", len(status.servers)
        if self.tls_expiry:
            yield "tls_expiry_timestamp_seconds", "When the certificate ends.", self.tls_expiry
