# Check this file with `gatecell policy check`. A running server reloads it on SIGHUP.

profiles:
  python:
    image: gatecell/python     # gatecell/data adds numpy, pandas and matplotlib
    warm: 4                    # cells kept ready; each serves one call
    limits: {cpus: 1, memory: 512MiB, pids: 128, disk: 256MiB, timeout: 30s, output: 1MiB}

tools:
  read_file:    {builtin: read_file,    tier: read,  profile: python}
  list_files:   {builtin: list_files,   tier: read,  profile: python}
  search_files: {builtin: search_files, tier: read,  profile: python}
  write_file:   {builtin: write_file,   tier: write, profile: python}
  edit_file:    {builtin: edit_file,    tier: write, profile: python}

  # A tool with no tier waits for a person. These two are lowered to `write`, which runs at once,
  # because they have no network and their changes can be rolled back.
  run_python: {builtin: run_python, tier: write, profile: python}
  run_shell:  {builtin: run_shell,  tier: write, profile: python}

callers:
  agent:                       # its key: gatecell keys create agent --role caller
    tools: [read_file, list_files, search_files, write_file, edit_file, run_python, run_shell]
