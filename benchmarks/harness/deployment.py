"""A config and a text of any size, in the shapes that people write."""

import io
import random
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from benchmarks.harness.server import UNHINDERED

_WORDS = (
    *("invoice", "Zürich", "the", "was", "shipped", "on", "2031-04-17", "to", "warehouse", "and"),
    *('"pending"', "<b>", "₹4,200", "of", "naïve", "order", "id=48213", "東京", "for", "C:\\data"),
)
_TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
_OWN = {
    "run_python": {"builtin": "run_python", "tier": "write"},
    "count": {"tier": "read", "command": ["wc", "-c"], "parameters": _TEXT},
    "publish": {"tier": "consequential", "command": ["cat"], "parameters": _TEXT},
}


def prose(size: int) -> str:
    """About so many bytes of lines, with accents, quotes and markup."""
    chance = random.Random(size)
    lines = (" ".join(chance.choices(_WORDS, k=12)) + "\n" for _ in range(size // 78))
    return "".join(lines)


def write_config(file: Path, tools: int, **sections: Any) -> None:
    """So many tools, of which `run_python`, `count` and `publish` are for calling."""
    every = _OWN | {f"find_{n}": _lookup(n) for n in range(tools - len(_OWN))}
    budget = UNHINDERED["budget"] | {"refusals": 1_000_000}
    config = {
        "profiles": {"python": {"image": "gatecell/python", "warm": 2}},
        "tools": every,
        "callers": {"agent": {"tools": list(every), **UNHINDERED, "budget": budget}},
        **sections,
    }
    writer, text = YAML(typ="safe"), io.StringIO()
    writer.representer.ignore_aliases = lambda _: True
    writer.dump(config, text)
    file.write_text(text.getvalue())


def _lookup(n: int) -> dict[str, Any]:
    url = f"https://service-{n % 40}.example.com/v2/things-{n}/{{id}}"
    properties = {
        "id": {"type": "string", "pattern": f"^[A-Z]{{2}}-[0-9]{{1,{n % 9 + 1}}}$"},
        "most": {"type": "integer", "minimum": 1, "maximum": 100 + n, "default": 10},
        "order": {"enum": ["newest", "oldest"], "description": "Which come first."},
    }
    tool = {
        "description": f"Finds things of kind {n}, by their id.",
        "tier": "read",
        "parameters": {"type": "object", "properties": properties, "required": ["id"]},
        "command": ["curl", "-fsS", url],
        "egress": [{"allow": f"GET {url}"}],
    }
    if n % 4 == 0:
        tool["rules"] = [{"when": f"args.most > {50 + n}", "then": "ask"}]
    return tool
