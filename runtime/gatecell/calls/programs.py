"""What a cell is told to run for each kind of tool."""

import json

from gatecell.builtins.catalog import BUILTINS, source_of
from gatecell.cells import Command, Function, Job, Script, Shell, ToolCall
from gatecell.gate.builtins import glob_expression
from gatecell.gate.decision import Passed
from gatecell.guest.packages import PYTHON_PACKAGES


def job_for(passed: Passed) -> Job:
    spec, arguments, limits = passed.tool.spec, passed.arguments, passed.limits
    if passed.argv:
        return Job(Command(passed.argv), limits, stdin=passed.text.encode())
    if spec.wrapped:
        one_value = spec.output.result_schema is not None
        return Job(ToolCall(spec.wrapped.tool, passed.text, one_value), limits)
    if body := spec.python:
        return Job(Function(body.source, body.filename, body.function, passed.text), limits)
    if spec.builtin and (module := BUILTINS[spec.builtin].module):
        return Job(Function(source_of(module), module, spec.builtin, _keywords(passed)), limits)
    stdin = arguments.get("stdin", "").encode()
    if spec.builtin == "run_python":
        return Job(Script(arguments["code"]), limits, stdin=stdin)
    return Job(Shell(arguments["command"]), limits, stdin=stdin)


def _keywords(passed: Passed) -> str:
    """A builtin's arguments, with what only the server can work out."""
    arguments = passed.arguments
    if passed.tool.spec.builtin == "install_packages":
        assert passed.tool.spec.packages is not None
        index = passed.tool.spec.packages.indexes[arguments.get("installer", "pip")]
        return json.dumps(arguments | {"index": index, "into": PYTHON_PACKAGES})
    if glob := arguments.get("glob"):
        return json.dumps(arguments | {"glob": glob_expression(glob)})
    return passed.text
