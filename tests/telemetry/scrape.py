"""Reads a server's HTTP routes as Prometheus and a kubelet do."""

import httpx
from prometheus_client.parser import text_string_to_metric_families

_HTTP = httpx.Client(trust_env=False, timeout=30)


def get(server, path, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return _HTTP.get(f"http://{server.http}{path}", headers=named | {"connection": "close"})


def readiness(server):
    assert get(server, "/healthz").status_code == 200
    answer = get(server, "/readyz")
    return answer.status_code, answer.text.strip()


class Scrape:
    def __init__(self, server):
        answer = get(server, "/metrics").raise_for_status()
        self.text = answer.text
        self.samples = [s for f in text_string_to_metric_families(self.text) for s in f.samples]

    def __call__(self, name, **labels):
        """The sum of the series with these labels."""
        return sum(
            sample.value
            for sample in self.samples
            if sample.name == f"gatecell_{name}" and labels.items() <= sample.labels.items()
        )

    def outcomes(self):
        calls = (s for s in self.samples if s.name == "gatecell_calls_total" and s.value)
        return {sample.labels["outcome"]: sample.value for sample in calls}
