profiles:
  python: {image: gatecell/python, warm: 2}

secrets:
  desk: {env: DESK_TOKEN}

# The desk is the mock in desk.py. For a real one, use https:// URLs, and remove this section and
# each `private: true`.
egress:
  hosts: {desk.example.com: 127.0.0.1}

tools:
  search_kb:
    description: Search the knowledge base.
    tier: read
    parameters:
      type: object
      properties: {query: {type: string, minLength: 1, maxLength: 200}}
      required: [query]
    command: [curl, -sS, --fail-with-body, "http://desk.example.com:8641/v1/kb?q={query}"]
    egress:
      - allow: GET http://desk.example.com:8641/v1/kb?q={query}
        secret: desk
        private: true

  get_ticket:
    description: Fetch one support ticket.
    tier: read
    parameters:
      type: object
      properties: {id: {type: integer, minimum: 1}}
      required: [id]
    scope: {id: ticket_ids}
    command: [curl, -sS, --fail-with-body, "http://desk.example.com:8641/v1/tickets/{id}"]
    egress:
      - allow: GET http://desk.example.com:8641/v1/tickets/{id}
        secret: desk
        private: true

  update_ticket:
    description: Set a ticket's status, with a note for colleagues.
    tier: write
    parameters:
      type: object
      properties:
        id: {type: integer, minimum: 1}
        status: {type: string, enum: [open, pending, solved]}
        note: {type: string, maxLength: 2000}
      required: [id, status]
    scope: {id: ticket_ids}
    rate: 30/min
    # A command gets its checked arguments as JSON on standard input, which `@-` sends as the body.
    command: [curl, -sS, --fail-with-body, -X, PATCH, --json, "@-",
              "http://desk.example.com:8641/v1/tickets/{id}"]
    egress:
      - allow: PATCH http://desk.example.com:8641/v1/tickets/{id}
        secret: desk
        private: true

  send_email:
    description: Send the customer an email. A person reads it first.
    tier: consequential
    parameters:
      type: object
      properties:
        to: {type: string}
        subject: {type: string, maxLength: 200}
        text: {type: string, maxLength: 10000}
      required: [to, subject, text]
    scope: {to: emails}
    command: [curl, -sS, --fail-with-body, --json, "@-", "http://desk.example.com:8641/v1/emails"]
    egress:
      - allow: POST http://desk.example.com:8641/v1/emails
        secret: desk
        private: true

# A ticket is a stranger's text, so reading one taints the run. These two only carry text back to the
# desk that it came from, so they need no approval afterwards.
taint:
  exempt: [search_kb, update_ticket]

callers:
  support_agent:
    tools: [search_kb, get_ticket, update_ticket, send_email]
    budget: {steps: 50}
