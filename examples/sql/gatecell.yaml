server:
  http: 127.0.0.1:0  # Where the service checks tokens. In production, name a port.

profiles:
  python: {image: gatecell/python, warm: 2, preload: [urllib.request]}

# The service runs on this machine. For one elsewhere, use https:// here and in tool.py, and remove
# this section.
egress:
  hosts: {sql.example.com: 127.0.0.1}

tools:
  query:
    description: >-
      Run one SQLite SELECT on customers(id, name, country) and orders(id, customer_id, total).
    tier: read
    parameters:
      type: object
      properties: {sql: {type: string}}
      required: [sql]
    validate:
      sql:
        sql:
          dialect: sqlite
          tables: [customers, orders]
          columns: {customers: [id, name, country]}
          max_rows: 100
    python: tool.py:query
    token:
      audience: sql
      scopes: ["read:orders", "read:customers.id", "read:customers.name", "read:customers.country"]
    egress:
      - allow: POST http://sql.example.com:8642/query
        private: true

# Rows may hold a stranger's text, so the first query taints the run. A query only goes to the
# service that they came from, so later ones need no approval.
taint:
  exempt: [query]

callers:
  analyst:
    tools: [query]
