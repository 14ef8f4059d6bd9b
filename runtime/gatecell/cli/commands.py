"""Every command, with its line in `gatecell --help`. Its module here has the same name."""

COMMANDS = {
    "init": "Write a starter config and its policy cases.",
    "doctor": "Check that a server could start here.",
    "serve": "Run the server.",
    "keys": "Create, list and revoke keys.",
    "images": "Build, prepare and list the images that cells run.",
    "profiles": "Suggest limits from what calls have used.",
    "tools": "List the tools that this key may call.",
    "call": "Call a tool.",
    "calls": "Get, wait for or cancel a call by its id.",
    "approvals": "Review the calls that wait for a person.",
    "runs": "List, extend, stop and resume runs.",
    "callers": "Stop and resume callers.",
    "verify": "Show that cells are contained, on this engine.",
    "preflight": "Try a live model against a config, with nothing at stake.",
    "audit": "Read, export and verify the audit log.",
    "policy": "Check, explain and test a config, offline.",
    "workspace": "Move files into and out of a run.",
}
