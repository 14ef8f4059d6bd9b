"""The tools that ship with gatecell, as a model sees them."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any


@dataclass(frozen=True)
class Builtin:
    description: str
    parameters: dict[str, Any]
    runs_code: bool = False
    """Whether the model writes what it runs."""
    module: str | None = None
    """The file beside this one that holds a function of the builtin's name."""
    needs_egress: bool = False


def _arguments(required: dict[str, Any], optional: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": required | optional, "required": list(required)}


def _text(description: str) -> dict[str, Any]:
    return {"type": "string", "description": description}


_METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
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
    "http_request": Builtin(
        "Make an HTTP request and return the status, headers and body of the response.",
        _arguments(
            {"url": _text("The full URL, starting with https:// or http://.")},
            {
                "method": {"type": "string", "enum": _METHODS, "default": "GET"},
                "headers": {"type": "object", "additionalProperties": {"type": "string"}},
                "body": _text("The body of the request."),
            },
        ),
        module="http_request.py",
        needs_egress=True,
    ),
}


@cache
def source_of(module: str) -> str:
    return files(__package__).joinpath(module).read_text("utf-8")
