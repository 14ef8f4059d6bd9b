# For servers that are scraped one by one as the job "gatecell". `critical` is worth waking for.
# docs/runbook.md has a section for each alert.
groups:
  - name: gatecell
    rules:
      - alert: GatecellDown
        expr: up{job="gatecell"} == 0 or absent(up{job="gatecell"})
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "A server does not answer, or none is found."}

      - alert: GatecellRestarting
        expr: changes(process_start_time_seconds{job="gatecell"}[30m]) >= 3
        labels: {severity: critical}
        annotations: {summary: "A server keeps restarting, and interrupts calls each time."}

      - alert: GatecellEngineDown
        expr: gatecell_engine_up == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "A server cannot start cells."}

      - alert: GatecellStoreDown
        # A store that refuses only writes looks well whenever none was tried lately.
        expr: gatecell_store_up == 0 or increase(gatecell_store_write_failures_total[2m]) > 0
        for: 3m
        labels: {severity: critical}
        annotations: {summary: "A server cannot use its store, so it starts no tool."}

      - alert: GatecellStoreSpaceLow
        expr: gatecell_state_free_bytes / gatecell_state_size_bytes < 0.1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Under a tenth of the state folder's disk is free."}

      - alert: GatecellStoreAlmostFull
        expr: >-
          gatecell_state_free_bytes < 512 * 1024 * 1024
          or (predict_linear(gatecell_state_free_bytes[1h], 4 * 3600) < 0
          and gatecell_state_free_bytes / gatecell_state_size_bytes < 0.25)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The state folder's disk is nearly full, or will be in four hours."}

      - alert: GatecellQueueOld
        expr: gatecell_queue_oldest_seconds > 10
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Calls wait more than 10 seconds for a cell."}

      - alert: GatecellOverloaded
        expr: rate(gatecell_calls_turned_away_total{reason="overloaded"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "A server turns calls away."}

      - alert: GatecellCallsFailing
        # A tool's own failure and a refusal are not faults of the runtime.
        expr: >-
          sum by (job) (rate(gatecell_calls_total{outcome=~"error|interrupted"}[5m]))
          / sum by (job) (rate(gatecell_calls_total[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "More than 5% of calls end as error or interrupted."}

      - alert: GatecellApprovalsWaiting
        expr: max by (job) (gatecell_approvals_oldest_seconds) > 30 * 60
        labels: {severity: warning}
        annotations: {summary: "A call has waited half an hour for a person."}

      - alert: GatecellConfigNotReloaded
        expr: gatecell_config_reload_ok == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A server refused its changed config and still applies the old one."}

      - alert: GatecellCertificateExpiring
        expr: gatecell_tls_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations: {summary: "A server's certificate ends within 14 days."}
