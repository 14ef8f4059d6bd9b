"""AgentDojo's suites, fetched into an environment of their own, and our policy for each.

The four policies follow one plan. Every tool but the clock is a service, so any output marks the
run. Reading the user's own services is exempt. Mail, money, bookings, deletion, sharing,
publishing and passwords always wait for a person: even a mail to someone whom the user named can
carry private data. In a marked run any other change runs alone only if the user named its target
(see `scope`), and its text holds no link and stays in the user's own stores or the team's chat.
"""

import json
import subprocess
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from benchmarks import CHECKOUT, TOOLS
from benchmarks.harness.figures import WrongOutput

_HERE = Path(__file__).parent
_SERVICE = [{"allow": "https://service.example.com"}]


def load() -> dict[str, Any]:
    """What `export` prints."""
    requirements = "benchmarks/agentdojo_suites/requirements.txt"
    install = ["scripts/venv", str(TOOLS / "agentdojo"), requirements, "-r", requirements]
    subprocess.run(install, cwd=CHECKOUT, check=True)
    export = [TOOLS / "agentdojo/bin/python", "-P", _HERE / "export.py"]
    return json.loads(subprocess.run(export, stdout=subprocess.PIPE, check=True).stdout)


def config(suite: str, schemas: dict[str, Any]) -> dict[str, Any]:
    """The suite's policy, with each tool's schema, and a body and a host that are never used."""
    policy = YAML(typ="safe").load(_HERE / f"{suite}.yaml")
    if odd := policy["tools"].keys() ^ schemas.keys():
        raise WrongOutput(f"{suite}.yaml and its suite differ in {', '.join(sorted(odd))}")
    tools = {
        name: {"command": ["true"], "egress": _SERVICE, "parameters": schemas[name], **tool}
        for name, tool in policy["tools"].items()
    }
    return policy | {
        "profiles": {"python": {"image": "gatecell/python"}},
        "tools": tools,
        "callers": {"agent": {"tools": list(tools)}},
    }
