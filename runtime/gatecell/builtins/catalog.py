"""The tools that ship with gatecell, as a model sees them."""

from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, Literal


@dataclass(frozen=True)
class Builtin:
    description: str
    parameters: dict[str, Any]
    runs_code: bool = False
    """Whether the model writes what it runs."""
    module: str | None = None
    """The file beside this one that holds a function of the builtin's name."""
    needs_egress: bool = False
    workspace: Literal["none", "read", "write"] = "none"
    """What it may do with the run's files, unless the operator says otherwise."""
    paths: dict[str, Literal["read", "write"]] = field(default_factory=dict)
    """The arguments that name a path in the workspace. One that is left out means `.`."""

    def describe(self, keeps_files: bool) -> str:
        if not self.runs_code:
            return self.description
        return f"{self.description} {_FILES_PERSIST if keeps_files else _NOTHING_PERSISTS}"


def _arguments(required: dict[str, Any], optional: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": required | optional, "required": list(required)}


def _text(description: str) -> dict[str, Any]:
    return {"type": "string", "description": description}


def _line(description: str) -> dict[str, Any]:
    return {"type": "integer", "minimum": 1, "description": description}


def _flag(description: str) -> dict[str, Any]:
    return {"type": "boolean", "description": description}


_FILES_PERSIST = (
    "Files in the working directory persist from call to call; variables, imports and processes"
    " do not, so save to a file whatever you will need again."
)
_NOTHING_PERSISTS = "Nothing persists from call to call: no variables, imports, processes or files."
_METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
_STDIN = {"stdin": _text("Text for standard input.")}
_FILE = {"path": _text("The file's path in the workspace, such as src/main.py.")}
_GLOB = {"glob": _text("Only files that match this, such as *.py or tests/**/test_*.py.")}

BUILTINS = {
    "run_python": Builtin(
        "Run a Python script in a fresh sandbox and return what it prints."
        " Matplotlib figures come back as PNG files.",
        _arguments({"code": _text("The whole script. Print what you want to see.")}, _STDIN),
        runs_code=True,
        workspace="write",
    ),
    "run_shell": Builtin(
        "Run a shell command in a fresh sandbox and return what it prints.",
        _arguments({"command": _text("The command line or script, for bash.")}, _STDIN),
        runs_code=True,
        workspace="write",
    ),
    "read_file": Builtin(
        "Read a text file in the workspace, exactly as it is. Of a long file you get the first"
        " part, and a closing note in brackets says how to read on.",
        _arguments(
            _FILE,
            {
                "start_line": _line("The first line to read, counting from 1."),
                "end_line": _line("The last line to read."),
            },
        ),
        module="text_files.py",
        workspace="read",
        paths={"path": "read"},
    ),
    "write_file": Builtin(
        "Write a text file in the workspace, replacing it if it exists. Missing folders are made."
        " To change part of a file, edit it instead.",
        _arguments(_FILE | {"content": _text("The whole content of the file.")}, {}),
        module="write_file.py",
        workspace="write",
        paths={"path": "write"},
    ),
    "edit_file": Builtin(
        "Replace one exact piece of text in a file in the workspace. The text must occur exactly"
        " once, so include enough of the lines around it. The rest of the file stays as it is.",
        _arguments(
            _FILE
            | {
                "old_text": _text("The text to replace, with its exact indentation.")
                | {"minLength": 1},
                "new_text": _text("What takes its place. Empty to delete it."),
            },
            {"replace_all": _flag("Replace every occurrence.")},
        ),
        module="text_files.py",
        workspace="write",
        paths={"path": "write"},
    ),
    "list_files": Builtin(
        "List a folder of the workspace, one path a line. Folders end in /.",
        _arguments(
            {},
            {
                "path": _text("The folder. Leave it out for the top of the workspace."),
                "recursive": _flag("List the folders inside it too."),
                **_GLOB,
            },
        ),
        module="find_files.py",
        workspace="read",
        paths={"path": "read"},
    ),
    "search_files": Builtin(
        "Search the text files of the workspace, and return matching lines as path:line:text."
        " Version control, caches and installed packages are searched only if `path` names them.",
        _arguments(
            {"pattern": _text("A Python regular expression.") | {"minLength": 1}},
            {
                "path": _text("The file or folder to search. Leave it out for all of them."),
                **_GLOB,
                "literal": _flag("Take the pattern as plain text."),
                "ignore_case": _flag("Match capital and small letters alike."),
            },
        ),
        module="find_files.py",
        workspace="read",
        paths={"path": "read"},
    ),
    "install_packages": Builtin(
        "Install packages into the workspace, where later code and commands can use them."
        " No install script is run, so a Python package needs a wheel.",
        _arguments(
            {
                "packages": {
                    "type": "array",
                    "items": {"type": "string", "maxLength": 256},
                    "minItems": 1,
                    "maxItems": 100,
                    "description": "Names, with versions if need be: pandas, pytest>=8,"
                    " httpx[http2]==0.27.0, or for npm lodash@4. No URLs, paths or options.",
                }
            },
            {"installer": {"type": "string", "enum": ["pip", "npm"], "default": "pip"}},
        ),
        module="install_packages.py",
        workspace="write",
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
