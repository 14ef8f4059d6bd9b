"""What a cell is told to run for each kind of tool."""

from gatecell.builtins.catalog import BUILTINS, source_of
from gatecell.cells import Command, Function, Job, Script, Shell
from gatecell.gate.decision import Passed


def job_for(passed: Passed) -> Job:
    spec, arguments, limits = passed.tool.spec, passed.arguments, passed.limits
    if passed.argv:
        return Job(Command(passed.argv), limits, stdin=passed.text.encode())
    if body := spec.python:
        return Job(Function(body.source, body.filename, body.function, passed.text), limits)
    if spec.builtin and (module := BUILTINS[spec.builtin].module):
        return Job(Function(source_of(module), module, spec.builtin, passed.text), limits)
    stdin = arguments.get("stdin", "").encode()
    if spec.builtin == "run_python":
        return Job(Script(arguments["code"]), limits, stdin=stdin)
    return Job(Shell(arguments["command"]), limits, stdin=stdin)
