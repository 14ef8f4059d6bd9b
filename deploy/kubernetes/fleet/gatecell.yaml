server:
  listen: 0.0.0.0:7411
  http: 0.0.0.0:7412
  tls: {cert: /run/gatecell/tls/tls.crt, key: /run/gatecell/tls/tls.key}

telemetry:
  metrics_token: {env: METRICS_TOKEN}

store:
  postgres: {file: /run/gatecell/store/postgres}
  key: {file: /run/gatecell/store/key}
  blobs:
    bucket: gatecell                     # CHANGE
    endpoint: https://s3.example.com     # CHANGE
    credentials:
      id: {file: /run/gatecell/store/s3-id}
      secret: {file: /run/gatecell/store/s3-secret}

kubernetes:
  registry: registry.example.com/team    # CHANGE: where `gatecell images export` pushes

capacity: {cells: 16}                    # of each server

profiles:
  python: {image: gatecell/python, warm: 4}

tools:
  # These run at once, because they have no network and their changes can be rolled back.
  run_python: {builtin: run_python, tier: write}
  run_shell: {builtin: run_shell, tier: write}

callers:
  agent:
    tools: [run_python, run_shell]
