"""The tools that ship with gatecell, as a model sees them."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Builtin:
    description: str
    parameters: dict[str, Any]
    runs_code: bool = False
    """Whether the model writes what it runs."""


def _arguments(required: dict[str, Any], optional: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": required | optional, "required": list(required)}


def _text(description: str) -> dict[str, Any]:
    return {"type": "string", "description": description}


_STDIN = {"stdin": _text("Text for standard input.")}

BUILTINS = {
    "run_python": Builtin(
        "Run a Python script in a fresh sandbox and return what it prints."
        " Variables and imports do not carry over from one call to the next.",
        _arguments({"code": _text("The whole script. Print what you want to see.")}, _STDIN),
        runs_code=True,
    ),
    "run_shell": Builtin(
        "Run a shell command in a fresh sandbox and return what it prints."
        " Variables and background processes do not carry over from one call to the next.",
        _arguments({"command": _text("The command line or script, for bash.")}, _STDIN),
        runs_code=True,
    ),
}
