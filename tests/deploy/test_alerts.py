"""deploy/prometheus/alerts.yaml, run by the real promtool. `scripts/promtool` installs it."""

import json
import re
import ssl
from pathlib import Path

import httpx
import pytest
import trustme
from prometheus_client.parser import text_string_to_metric_families

from tests.deploy.operating import DEPLOY, ROOT, read_yaml, run
from tests.harness import Server, config

PROMTOOL = ROOT / ".tools/promtool"
ALERTS = DEPLOY / "prometheus/alerts.yaml"
RULES = {rule["alert"]: rule for rule in read_yaml(ALERTS)[0]["groups"][0]["rules"]}
DAY = 86400

# One value a minute. Alerts are read after 30 minutes.
HEALTHY = {
    "up": "1x30",
    "process_start_time_seconds": "1x15 2x15",
    "gatecell_engine_up": "1x29 0",
    "gatecell_store_up": "1x29 0",
    "gatecell_store_write_failures_total": "0x28 1 1",
    "gatecell_state_free_bytes": "50e9-1e6x30",
    "gatecell_state_size_bytes": "100e9x30",
    "gatecell_queue_oldest_seconds": "0x27 20 20 20",
    'gatecell_calls_turned_away_total reason="overloaded"': "0x28 50 50",
    'gatecell_calls_turned_away_total reason="rate_limited"': "0+100x30",
    'gatecell_calls_total outcome="ok"': "0+100x30",
    'gatecell_calls_total outcome="failed"': "0+100x30",
    'gatecell_calls_total outcome="error"': "0+1x30",
    "gatecell_approvals_oldest_seconds": "600x30",
    "gatecell_config_reload_ok": "1x30",
    "gatecell_tls_expiry_timestamp_seconds": f"{15 * DAY}x30",
}
"""With the brief upsets that should wake nobody."""

FAULTS = [
    ("GatecellDown", "up", "1x20 0x9"),
    ("GatecellDown", "up", "1x10 stale"),
    ("GatecellRestarting", "process_start_time_seconds", "1x10 2x5 3x5 4x7"),
    ("GatecellEngineDown", "gatecell_engine_up", "1x25 0x4"),
    ("GatecellStoreDown", "gatecell_store_up", "1x25 0x4"),
    ("GatecellStoreDown", "gatecell_store_write_failures_total", "0x20 1+1x9"),
    ("GatecellStoreSpaceLow", "gatecell_state_free_bytes", "9e9x30"),
    ("GatecellStoreAlmostFull", "gatecell_state_free_bytes", "30e9-5e8x30"),
    ("GatecellStoreAlmostFull GatecellStoreSpaceLow", "gatecell_state_free_bytes", "4e8x30"),
    ("GatecellQueueOld", "gatecell_queue_oldest_seconds", "0x20 20x9"),
    ("GatecellOverloaded", 'gatecell_calls_turned_away_total reason="overloaded"', "0+5x30"),
    ("GatecellCallsFailing", 'gatecell_calls_total outcome="error"', "0+20x30"),
    ("GatecellCallsFailing", 'gatecell_calls_total outcome="interrupted"', "0+20x30"),
    ("GatecellApprovalsWaiting", "gatecell_approvals_oldest_seconds", "600+60x30"),
    ("GatecellConfigNotReloaded", "gatecell_config_reload_ok", "1x20 0x9"),
    ("GatecellCertificateExpiring", "gatecell_tls_expiry_timestamp_seconds", f"{13 * DAY}x30"),
]


def check_firing(folder: Path, series: dict[str, str], alerts: list[str]) -> None:
    inputs = []
    for key, values in series.items():
        name, *labels = key.split()
        labels += ['job="gatecell"', 'instance="a"']
        inputs.append({"series": f"{name}{{{','.join(labels)}}}", "values": values})
    firing = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "30m",
        "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in alerts],
    }
    case = {"interval": "1m", "input_series": inputs, "promql_expr_test": [firing]}
    (folder / "test.json").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": [case]}))
    run(PROMTOOL, "test", "rules", folder / "test.json")


def test_brief_upsets_fire_nothing(tmp_path: Path):
    check_firing(tmp_path, HEALTHY, [])


@pytest.mark.parametrize(("alerts", "series", "values"), FAULTS)
def test_a_fault_fires_its_alert_alone(tmp_path: Path, alerts: str, series: str, values: str):
    check_firing(tmp_path, HEALTHY | {series: values}, alerts.split())


def test_each_alert_has_a_fault_here_and_a_section_in_the_runbook():
    assert {alert for alerts, *_ in FAULTS for alert in alerts.split()} == set(RULES)
    runbook = (ROOT / "docs/runbook.md").read_text()
    assert re.findall(r"^### (Gatecell\w+)$", runbook, re.MULTILINE) == list(RULES)


def test_a_new_server_exports_every_series_that_the_rules_read(tmp_path: Path):
    authority, pem = trustme.CA(), tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.configure_trust(trust := ssl.create_default_context())
    settings = {"http": "127.0.0.1:0", "tls": {"cert": str(pem), "key": str(pem)}}
    with Server(config(server=settings)) as server:
        text = httpx.get(f"https://{server.http}/metrics", verify=trust, trust_env=False).text
    samples = [each for family in text_string_to_metric_families(text) for each in family.samples]
    exported = {sample.name for sample in samples}
    exported |= {(sample.name, *label) for sample in samples for label in sample.labels.items()}

    read = set()
    expressions = " ".join(rule["expr"] for rule in RULES.values())
    for name, labels in re.findall(r"((?:gatecell|process)_\w+)(\{.*?\})?", expressions):
        read.add(name)
        for label, values in re.findall(r'(\w+)=~?"(.*?)"', labels):
            read |= {(name, label, value) for value in values.split("|") if label != "job"}
    assert ("gatecell_calls_total", "outcome", "interrupted") in read
    assert read - exported == set()
