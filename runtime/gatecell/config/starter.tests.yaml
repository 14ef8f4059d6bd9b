# What the gate must decide. `gatecell policy test` checks it, with no Docker: run it in CI.

cases:
  - name: the agent may run Python
    tool: run_python
    arguments: {code: "print(1 + 1)"}
    expect: allowed

  - name: the agent may run a shell command
    tool: run_shell
    arguments: {command: ls -l}
    expect: allowed

  - name: a tool that is not on the agent's list is blocked
    tool: send_email
    arguments: {to: someone@example.com}
    expect: blocked
    guardrail: allowlist

  - name: an undeclared argument is refused by name
    tool: run_python
    arguments: {code: "print(1 + 1)", network: true}
    expect: invalid
    message: network

  - name: JSON that is cut off is refused
    tool: run_python
    arguments: '{"code": "print(1 +'      # text is sent as it is
    expect: invalid

  - name: a run that has spent its steps is stopped
    tool: run_python
    arguments: {code: "print(1 + 1)"}
    run: {spent: {steps: 5000}}
    expect: over_budget
