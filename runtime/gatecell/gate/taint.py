"""Taint: once a run has read what an outsider may have written, its words do not leave unseen.

The gate cannot know whether the model obeyed such text. So in a marked run it asks a person before
any call that could carry text of the model's choosing to the outside.
"""

from collections.abc import Mapping
from typing import Any

from gatecell.config.workspaces import Use
from gatecell.gate.state import Account, Mark, Standing
from gatecell.gate.tool import CompiledTool
from gatecell.workspace.inputs import Inputs

_MOST_MARKS = 5


def source_of(tool: CompiledTool) -> str | None:
    """Why all of this tool's output marks a run, if it does."""
    if tool.spec.untrusted:
        return f"the output of {tool.name}, which is declared untrusted"
    return f"the output of {tool.name}, which has egress" if tool.spec.egress else None


def holder(standing: Standing) -> Account:
    """Calls with no run share their caller's mark."""
    return standing.run or standing.caller


def mark(standing: Standing, new: Mark) -> bool:
    """Says whether its reason is news. The first cause is kept, and the latest of each other."""
    marks = holder(standing).marks
    news = all(old.reason != new.reason for old in marks)
    if new not in marks:
        marks[1:] = (old for old in marks[1:] if old.reason != new.reason)
        marks.append(new)
        del marks[1 : 1 - _MOST_MARKS]
    return news


def objection(
    tool: CompiledTool, arguments: Mapping[str, Any], standing: Standing, inputs: Inputs
) -> str | None:
    """Why a person must approve this call in this run, if one must."""
    marks, spec = holder(standing).marks, tool.spec
    if not (spec.egress or spec.token) or tool.exempt_from_taint:
        return None
    if not marks:
        return None if inputs.trusted else "This call could act on untrusted input files."
    if spec.runs_code or spec.use is not Use.NONE:
        what = "code or files"
    else:
        scope = standing.run.scope.values() if standing.run else ()
        known = {value for values in scope for value in values if isinstance(value, str)}
        schemas = tool.schema.published["properties"]
        free = [
            name
            for name, value in arguments.items()
            if name not in schemas or not _is_fixed(value, schemas[name], known)
        ]
        if not free:
            return None
        what = f"the text in {free[0]!r}" if free[0] in schemas else "text"
    whose = "This run" if standing.run else "This caller"
    return f"{whose} has seen {marks[-1].reason}, and this call could send out {what}."


def _is_fixed(value: Any, schema: Any, known: set[str]) -> bool:
    """Whether a value holds no text but what the operator or the framework wrote."""
    if not isinstance(value, str | list | dict) or (isinstance(value, str) and value in known):
        return True
    node = schema if isinstance(schema, dict) else {}
    if value in node.get("enum", ()) or value in (node.get("const"), node.get("default")):
        return True
    branches = (branch for key in ("anyOf", "oneOf", "allOf") for branch in node.get(key, ()))
    if any(_is_fixed(value, branch, known) for branch in branches):
        return True
    if isinstance(value, list):
        return all(_is_fixed(item, node.get("items"), known) for item in value)
    declared = node.get("properties", {})
    return isinstance(value, dict) and all(
        name in declared and _is_fixed(member, declared[name], known)
        for name, member in value.items()
    )
