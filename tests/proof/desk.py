"""A config with one of each guardrail."""

import json
from pathlib import Path

from tests.harness import config


def tool(tier="read", **more):
    properties = {"id": {"type": "integer"}, "note": {"type": "string"}}
    parameters = {"type": "object", "properties": properties, "required": ["id"]}
    body = {"command": ["echo", "{id}"], "parameters": parameters}
    return {"tier": tier, "profile": "python", **body, **more}


RULES = [
    {"when": "args.id > 100", "then": "ask"},
    {"when": "run.subject == 'guest'", "then": "refuse", "message": "Guests get no refunds."},
]
TOOLS = {
    "ticket": tool(scope={"id": "tickets"}, egress=[{"allow": "GET https://example.com/t/{id}"}]),
    "refund": tool("write", rules=RULES, price=1),
    "login": tool(sensitive=["note"]),
    "broken": tool(command=["false"]),
    "read": {"builtin": "read_file", "tier": "read", "profile": "python"},
    "mail": tool("consequential"),
}
BUDGET = {"steps": 4, "cost": 3, "refusals": 3, "retries": 2}


def settings(tools=None, **budget):
    return config(TOOLS | (tools or {}), agent={"budget": BUDGET | budget})


def write(folder: Path, content: dict) -> Path:
    file = folder / "gatecell.yaml"
    file.write_text(json.dumps(content, indent=1))
    return file
