# A support agent: it reads and updates its own tickets, and a person approves each email.
# Open each run with its scope:
#   client.open_run(ID, scope={"ticket_ids": [7], "emails": ["customer@example.com"]})
# CHANGE: desk.example.com and the paths after it, to those of your help desk's API.
# Check this file with `gatecell policy check`. A running server reloads it on SIGHUP.

profiles:
  python:
    image: gatecell/python
    warm: 4
    limits: {cpus: 0.5, memory: 128MiB, pids: 32, disk: 16MiB, timeout: 20s, output: 256KiB}

secrets:
  desk: {env: DESK_TOKEN}      # CHANGE: set this variable for the server; no cell gets it

tools:
  get_ticket:
    description: Fetch one support ticket.
    tier: read
    parameters:
      type: object
      properties: {id: {type: integer, minimum: 1}}
      required: [id]
    scope: {id: ticket_ids}
    command: [curl, -sS, --fail-with-body, "https://desk.example.com/v1/tickets/{id}"]
    egress:
      - allow: GET https://desk.example.com/v1/tickets/{id}
        secret: desk

  set_status:
    description: Set a ticket's status.
    tier: write
    parameters:
      type: object
      properties:
        id: {type: integer, minimum: 1}
        status: {type: string, enum: [open, pending, solved]}
      required: [id, status]
    scope: {id: ticket_ids}
    rate: 60/min
    # A command gets its checked arguments as JSON on standard input, which `@-` sends as the body.
    command: [curl, -sS, --fail-with-body, -X, PATCH, --json, "@-",
              "https://desk.example.com/v1/tickets/{id}"]
    egress:
      - allow: PATCH https://desk.example.com/v1/tickets/{id}
        secret: desk

  send_email:
    description: Send the customer an email. A person reads it first.
    tier: consequential
    parameters:
      type: object
      properties: {to: {type: string}, text: {type: string, maxLength: 10000}}
      required: [to, text]
    scope: {to: emails}
    command: [curl, -sS, --fail-with-body, -X, POST, --json, "@-",
              "https://desk.example.com/v1/emails"]
    egress:
      - allow: POST https://desk.example.com/v1/emails
        secret: desk

callers:
  agent:                       # its key: gatecell keys create agent --role caller
    tools: [get_ticket, set_status, send_email]
    budget: {steps: 50, time: 10min, refusals: 10}
