"""Calls the published time and git MCP servers, each call in a fresh cell."""

import textwrap
from pathlib import Path

import gatecell

CALLS = [
    ("convert_time", {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}),
    ("current_time", {"timezone": "Mars/Olympus"}),
    ("current_time", {"zone": "UTC"}),
    ("run_shell", {"command": "git init -q -b main && echo hello > notes.txt"}),
    ("git_add", {"repo_path": ".", "files": ["notes.txt"]}),
    ("git_commit", {"repo_path": ".", "message": "Add the notes"}),
    ("git_log", {"repo_path": "."}),
    ("git_reset", {"repo_path": "."}),
]


def main() -> None:
    with gatecell.local(Path(__file__).with_name("gatecell.yaml")) as client:
        for tool, arguments in CALLS:
            result = client.execute(tool, arguments, run_id="demo")
            print(f"{tool}: {result.outcome}")
            print(textwrap.indent((result.stdout or result.message).strip(), "  "))


if __name__ == "__main__":
    main()
