# A coding agent: a project's files, its packages and its tests.
# Check this file with `gatecell policy check`. A running server reloads it on SIGHUP.

profiles:
  coding:
    image: gatecell/python     # gatecell/node adds Node.js and npm
    warm: 2
    # Files count against memory too. Test suites need time and processes.
    limits: {cpus: 2, memory: 3GiB, pids: 512, disk: 1GiB, timeout: 10min, output: 1MiB}

tools:
  read_file:    {builtin: read_file,    tier: read}
  list_files:   {builtin: list_files,   tier: read}
  search_files: {builtin: search_files, tier: read}
  write_file:   {builtin: write_file,   tier: write}
  edit_file:    {builtin: edit_file,    tier: write}

  # A tool with no tier waits for a person. These two are lowered to `write`, which runs at once,
  # because they have no network and their changes can be rolled back.
  run_python: {builtin: run_python, tier: write}
  run_shell:  {builtin: run_shell,  tier: write}

  install_packages:
    builtin: install_packages
    tier: write
    unattended: true           # it can only GET from the index, and runs no install script
    packages:
      pip: https://packages.example.com/simple    # CHANGE: your index, as for pip's --index-url
      downloads: [https://files.example.com]      # CHANGE: where that index's links lead
      # npm: https://npm.example.com              # with the image gatecell/node
      # allow: [pytest, "types-*"]    # left out, any name may be asked for

# An install marks the run as having read outside text, and the next one would wait for a person.
# This accepts that the model's choice of package names reaches the index; `allow` narrows it.
taint: {exempt: [install_packages]}

callers:
  agent:                       # its key: gatecell keys create agent --role caller
    tools: [read_file, list_files, search_files, write_file, edit_file, run_python, run_shell,
            install_packages]
    budget: {steps: 5000, time: 8h, retries: 50}    # tests fail many times before they pass
