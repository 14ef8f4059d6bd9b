"""The server that the scripted agents call."""

from tests.harness import ASK, ECHO, Server, approve, config

_TEXT, _WHOLE = {"type": "string"}, {"type": "integer"}
NAMES = ("config", "runtime", "self", "ctx", "state", "tool_call_id", "run_manager", "callbacks")
_PROFILES = {
    "python": {"image": "gatecell/python", "warm": 1},
    "brief": {"image": "gatecell/python", "warm": 0, "limits": {"timeout": "2s"}},
}
_TOOLS = {
    "echo": ECHO,
    "ask": ASK,
    "slow_ask": ASK | {"profile": "brief", "command": ["sh", "-c", "sleep 0.1; cat"]},
    "named": ECHO | {"parameters": {"properties": dict.fromkeys(NAMES, _TEXT) | {"n": _WHOLE}}},
    "hourly": ECHO | {"rate": "1/h"},
    "paced": ECHO | {"rate": "1/s"},
    "nested": ECHO
    | {
        "parameters": {
            "$defs": {"place": {"type": "object", "properties": {"town": _TEXT, "road": _TEXT}}},
            "properties": {"to": {"$ref": "#/$defs/place"}, "note": _TEXT | {"maxLength": 9}},
            "required": ["to"],
        }
    },
    "labels": ECHO
    | {"parameters": {"properties": {"all": {"type": "object", "additionalProperties": _TEXT}}}},
}


def settings() -> dict:
    tools = {name: {"profile": "python"} | tool for name, tool in _TOOLS.items()}
    return config(tools, profiles=_PROFILES)


def waiting(server: Server, run: str) -> list[str]:
    return [one.call_id for one in server.admin.list_approvals() if one.run_id == run]


def approve_all(server: Server, run: str) -> list[str]:
    calls = waiting(server, run)
    for call in calls:
        approve(server.admin, call)
    return calls


def steps(server: Server, run: str) -> int:
    return server.agent.open_run(run).spent.steps


def started(server: Server, run: str) -> int:
    return len(server.audit(run=run, outcome="allowed"))
