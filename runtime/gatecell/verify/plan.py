"""The config of the server that `verify` runs: the operator's profile, with tools of our own."""

from typing import Any

from gatecell.config.profiles import Limits, Profile
from gatecell.verify.site import Site
from gatecell.verify.subject import PROBES

THEIR_PROGRAM = "/gatecell-verify"
ALLOWED, UNLISTED, PUBLIC = (f"{name}.verify.invalid" for name in ("allowed", "unlisted", "public"))
"""Names that the broker takes to be loopback, and so never looks up."""
CELLS = 8


def plan(name: str, profile: Profile, site: Site) -> dict[str, Any]:
    origin = f"http://{ALLOWED}:{site.upstream.port}"
    probing = {
        "python": f"{PROBES / 'main.py'}:run",
        "parameters": _taking(
            modules={"type": "object", "additionalProperties": {"type": "string"}},
            probes={"type": "array", "items": {"type": "array", "items": _ANY_PROBE}},
            cue={"type": "string"},
        ),
    }
    text = {"type": "string"}
    bodies: dict[str, dict[str, Any]] = {
        "plain": probing,
        "with_workspace": probing | {"workspace": "write"},
        "with_egress": probing
        | {
            "egress": [
                {"allow": f"GET {origin}/open/*", "private": True},
                {"allow": f"GET {origin}/guarded/*", "private": True, "secret": "canary"},
                {"allow": f"GET http://{PUBLIC}:{site.upstream.port}/open/*"},
            ],
            "token": {"audience": "verify"},
        },
        "list_theirs": {"command": [THEIR_PROGRAM, "list"]},
        "run_theirs": {
            "command": [THEIR_PROGRAM, "run", "{check}", "{canary}", "{port}"],
            "parameters": _taking(check=text, canary=text, port={"type": "integer"}),
        },
    }
    tools = {tool: body | {"tier": "write", "polling": True} for tool, body in bodies.items()}
    # The server keeps these two, so they change no container. Probes need the room to report.
    roomy = profile.limits.model_copy(update={"timeout": 300.0, "output": Limits().output})
    return {
        "server": {"http": "127.0.0.1:0"},
        "capacity": {"cells": CELLS},
        "profiles": {name: profile.model_copy(update={"warm": 0, "limits": roomy})},
        "secrets": {"canary": {"file": str(site.secret)}},
        "egress": {"hosts": dict.fromkeys((ALLOWED, UNLISTED, PUBLIC), "127.0.0.1")},
        "tools": tools,
        "callers": {caller: {"tools": list(tools)} for caller in ("first", "second")},
    }


_ANY_PROBE = {"type": ["string", "object"], "additionalProperties": True}


def _taking(**properties: object) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}
