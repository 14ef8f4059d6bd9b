# Check this file with `gatecell policy check`. A running server reloads it on SIGHUP.

profiles:
  python:
    image: gatecell/python     # gatecell/data adds numpy, pandas and matplotlib
    warm: 4                    # cells kept ready; each serves one call
    limits: {cpus: 1, memory: 512MiB, pids: 128, disk: 256MiB, timeout: 30s, output: 1MiB}

tools:
  # A tool with no tier waits for a person. These two are lowered to `write`, which runs at once,
  # because they have no network and nothing that they change outlasts their cell.
  run_python: {builtin: run_python, tier: write, profile: python}
  run_shell:  {builtin: run_shell,  tier: write, profile: python}

callers:
  agent:                       # its key: gatecell keys create agent --role caller
    tools: [run_python, run_shell]
