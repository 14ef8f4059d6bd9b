# What the gate must decide. `gatecell policy test` checks it, with no Docker: run it in CI.

cases:
  - name: the run's own ticket may be read
    tool: get_ticket
    arguments: {id: 7}
    run: {scope: {ticket_ids: [7], emails: [customer@example.com]}}
    expect: allowed

  - name: another ticket may not be changed
    tool: set_status
    arguments: {id: 8, status: solved}
    run: {scope: {ticket_ids: [7], emails: [customer@example.com]}}
    expect: blocked
    guardrail: scope

  - name: an email waits for a person
    tool: send_email
    arguments: {to: customer@example.com, text: Hello}
    run: {scope: {ticket_ids: [7], emails: [customer@example.com]}}
    expect: needs_approval

  - name: an email to anyone else is blocked
    tool: send_email
    arguments: {to: stranger@example.com, text: Hello}
    run: {scope: {ticket_ids: [7], emails: [customer@example.com]}}
    expect: blocked
    guardrail: scope
