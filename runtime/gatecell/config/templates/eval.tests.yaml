# What the gate must decide. `gatecell policy test` checks it, with no Docker: run it in CI.

cases:
  - name: Python runs at once
    tool: run_python
    arguments: {code: "print(1 + 1)"}
    expect: allowed

  - name: a long run goes on
    tool: run_python
    arguments: {code: "print(1 + 1)"}
    run: {spent: {steps: 50000}}
    expect: allowed

  - name: nothing can be installed
    tool: install_packages
    arguments: {packages: [pytest]}
    expect: blocked
    guardrail: allowlist
