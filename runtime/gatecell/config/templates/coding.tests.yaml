# What the gate must decide. `gatecell policy test` checks it, with no Docker: run it in CI.

cases:
  - name: tests run at once
    tool: run_shell
    arguments: {command: python -m pytest}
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

  - name: an edit through a link that leads outside is blocked
    tool: edit_file
    arguments: {path: out/hosts, old_text: a, new_text: b}
    run: {links: {out: /etc}}
    expect: blocked
    message: outside the workspace
