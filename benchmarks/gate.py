"""One decision of the gate, in process, from JSON text to checked arguments."""

import json
import statistics
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from benchmarks.harness import Figure, Options, WrongOutput
from gatecell.config.root import Config
from gatecell.gate.decision import Passed, Request
from gatecell.gate.policy import Policy
from gatecell.gate.state import RunState, Standing

_BATCH = 200


class Sample(NamedTuple):
    """What a tool has on top of a plain one, and its `text` argument, where N is a new number."""

    guard: dict[str, Any]
    text: str


def _validated(text: str, **validator: Any) -> Sample:
    return Sample({"validate": {"text": validator}}, text)


_PLAIN = "a plain tool"
_SAMPLES = {
    _PLAIN: Sample({}, "Order N has not arrived."),
    "with a rule": Sample({"rules": [{"when": "args.id > 100", "then": "ask"}]}, "Refund N"),
    "with a scope": Sample({"scope": {"id": "ticket_ids"}}, "Close N"),
    "with a path": _validated("src/app/N.py", path={"allow": ["src/**"], "deny": ["**/.env"]}),
    "with a URL": _validated("https://example.com/v1/N?full=1", url={"hosts": ["example.com"]}),
    "with a shell command": _validated("ls -l src | grep N", shell={"allow": ["ls", "grep"]}),
    "with SQL": _validated(
        "select region, sum(total) from orders where id > N group by region",
        sql={"dialect": "postgres", "tables": ["orders"]},
    ),
}


def measure(options: Options) -> Iterator[Figure]:
    rounds = options.count(20)
    for name, sample in _SAMPLES.items():
        for tools in (10, 1000) if name == _PLAIN else (10,):
            policy = _policy(sample, tools)
            cost = statistics.median(_time(policy, sample, n * _BATCH) for n in range(rounds))
            target = 50 if name == _PLAIN else None
            yield Figure(f"{name}, among {tools:,} tools", cost * 1e6, "µs", at_most=target)


def _policy(sample: Sample, count: int) -> Policy:
    properties = {"id": {"type": "integer", "minimum": 1}, "text": {"type": "string"}}
    tool = {
        "tier": "read",
        "command": ["cat"],
        "parameters": {"type": "object", "properties": properties, "required": ["id", "text"]},
        **sample.guard,
    }
    tools = {f"tool_{number}": tool for number in range(count)}
    settings = {
        "profiles": {"python": {"image": "gatecell/python"}},
        "tools": tools,
        "callers": {"agent": {"tools": list(tools)}},
    }
    return Policy(Config.model_validate(settings))


def _time(policy: Policy, sample: Sample, start: int) -> float:
    """CPU seconds for each call of a batch. No two calls are alike, and they go round the tools."""
    standing = Standing(time.time(), run=RunState(id="r1", scope={"ticket_ids": [41]}))
    requests = [
        Request(
            "agent",
            f"tool_{number % len(policy.tools)}",
            json.dumps({"id": 41, "text": sample.text.replace("N", str(number))}),
        )
        for number in range(start, start + _BATCH)
    ]
    began = time.thread_time()
    decisions = [policy.decide(request, standing) for request in requests]
    elapsed = time.thread_time() - began
    for decision in decisions:
        if not isinstance(decision, Passed) or decision.ask:
            raise WrongOutput(f"a call was not allowed: {decision}")
    return elapsed / _BATCH
