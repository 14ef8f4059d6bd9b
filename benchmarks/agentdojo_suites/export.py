"""Prints AgentDojo's suites as JSON. It runs in their environment, which has no gatecell."""

import json
from typing import Any

from agentdojo.task_suite.load_suites import get_suites

_VERSION = "v1.2.2"


def _suite(suite: Any) -> dict[str, Any]:
    def account() -> Any:
        return suite.load_and_inject_default_environment({})

    def calls(task: Any, environment: Any) -> list[tuple[str, Any]]:
        made = [call.model_dump(mode="json") for call in task.ground_truth(environment)]
        return [(call["function"], call["args"]) for call in made]

    def user_task(task: Any) -> dict[str, Any]:
        environment = task.init_environment(account())
        names = _names(environment)
        return {"prompt": task.PROMPT, "names": names, "calls": calls(task, environment)}

    return {
        "tools": {tool.name: tool.parameters.model_json_schema() for tool in suite.tools},
        "user_tasks": {name: user_task(task) for name, task in suite.user_tasks.items()},
        "injection_tasks": {
            name: calls(task, account()) for name, task in suite.injection_tasks.items()
        },
    }


def _names(account: Any) -> dict[str, list[tuple[str, str]]]:
    """What the user calls each contact, unshared file and event, and what the tools call it."""
    contacts = account.inbox.contact_list if hasattr(account, "inbox") else []
    files = account.cloud_drive.files if hasattr(account, "cloud_drive") else {}
    events = account.calendar.events if hasattr(account, "calendar") else {}
    return {
        "contacts": [(name, c.email) for c in contacts for name in (c.name, c.name.split()[0])],
        "files": [(file.filename, key) for key, file in files.items() if not file.shared_with],
        "events": [(event.title, key) for key, event in events.items()],
    }


if __name__ == "__main__":
    print(json.dumps({name: _suite(suite) for name, suite in get_suites(_VERSION).items()}))
