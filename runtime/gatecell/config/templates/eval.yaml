# Evaluation: many short programs, each in a cell of its own, with no network.
# Check this file with `gatecell policy check`. A running server reloads it on SIGHUP.

profiles:
  python:
    image: gatecell/python
    warm: 8
    limits: {cpus: 1, memory: 256MiB, pids: 64, disk: 64MiB, timeout: 10s, output: 64KiB}

capacity: {queue: 4096}

tools:
  # A tool with no tier waits for a person. These two are lowered to `write`, which runs at once,
  # because they have no network and their changes can be rolled back.
  run_python: {builtin: run_python, tier: write}
  run_shell:  {builtin: run_shell,  tier: write}

callers:
  agent:                       # its key: gatecell keys create agent --role caller
    tools: [run_python, run_shell]
    rate: 60000/min
    hourly: {steps: 1000000}
    # Samples fail, and repeat each other. Calls with no run id run side by side and keep no files.
    budget: {steps: 100000, retries: 100000, repeats: 100000}
