# What the gate must decide. `gatecell policy test` checks it, with no Docker: run it in CI.

cases:
  - name: Python runs at once
    tool: run_python
    arguments: {code: "print(1 + 1)"}
    expect: allowed

  - name: a package may be installed with no person looking
    tool: install_packages
    arguments: {packages: ["pytest>=8"]}
    expect: allowed

  - name: a package cannot come from a URL
    tool: install_packages
    arguments: {packages: ["https://example.com/tool.whl"]}
    expect: blocked
    guardrail: validator

  - name: a file outside the workspace cannot be read
    tool: read_file
    arguments: {path: /etc/passwd}
    expect: blocked
    message: outside the workspace
