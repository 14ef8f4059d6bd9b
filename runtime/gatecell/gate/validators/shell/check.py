"""Judges the programs, variables and files of a command line."""

import re

from gatecell.config.base import Mistake
from gatecell.config.validators import ShellValidator
from gatecell.gate.arguments.wording import listed
from gatecell.gate.programs import WRAPPERS
from gatecell.gate.validators.objection import Objection, Question, from_globs
from gatecell.gate.validators.shell.patterns import Pattern
from gatecell.gate.validators.shell.reader import Script
from gatecell.gate.validators.shell.words import Word, unsupported
from gatecell.globs import WORKSPACE, Globs

_CHOOSES_CODE = re.compile(
    r"(?:LD|DYLD|BASH|GIT_(?:CONFIG|SSH|EXEC|EXTERNAL|PROXY)).*|.*(?:PATH|PAGER|EDITOR|ASKPASS)"
    r"|ENV|IFS|HOME|SHELL|SHELLOPTS|PS4|VISUAL|NODE_OPTIONS|PERL5OPT|RUBYOPT|PYTHON(?:HOME|STARTUP)"
)
_STREAMS = ("/dev/null", "/dev/stdout", "/dev/stderr")


class ShellCheck:
    longest = total = 8192

    def __init__(self, spec: ShellValidator) -> None:
        self._spec = spec
        self._patterns: dict[str, list[Pattern]] = {}
        for index, text in enumerate(spec.allow):
            try:
                pattern = Pattern(text)
            except Mistake as mistake:
                raise mistake.under("allow", index) from None
            self._patterns.setdefault(pattern.program, []).append(pattern)
        for index, name in enumerate(spec.variables):
            if _CHOOSES_CODE.fullmatch(name):
                raise Mistake(
                    f"{name} decides what code a program runs: set it in the image instead",
                    "variables",
                    index,
                )
        self._files = from_globs(lambda: Globs(spec.redirects), redirects=spec.redirects)

    def __call__(self, text: str) -> str:
        try:
            script = Script(text)
            self._judge(script)
            if script.source != text and not _reads_back(script):
                raise unsupported(text)
        except Question as question:
            if self._spec.otherwise == "ask":
                raise
            raise Objection(question.problem, question.part, hint=question.hint) from None
        return script.source

    def _judge(self, script: Script) -> None:
        if not script.commands:
            raise Objection("holds no command")
        moves = any(map(_changes_folder, script.commands))
        for command in script.commands:
            self._judge_command(command, moves)
        for name in script.variables:
            if name not in self._spec.variables:
                raise _question("sets a variable", name, self._spec.variables)
        for file in script.files:
            if file.known and file.start in _STREAMS:
                continue
            if (
                not file.known
                or ".." in file.start.split("/")
                or not self._files.permits(file.start)
            ):
                allowed = (*self._spec.redirects, _STREAMS[0])
                raise _question("redirects to or from a file", file.source, allowed)
            if moves and not file.start.startswith("/"):
                raise _moved("redirects to", file.source)

    def _judge_command(self, command: list[Word], moves: bool) -> None:
        program, *arguments = command
        patterns = self._patterns.get(program.start) if program.known else None
        if not patterns:
            raise _question("runs a program", program.source, self._spec.allow)
        if moves and "/" in program.start[1:] and program.start[0] != "/":
            raise _moved("runs a program by", program.source)
        matching = [pattern for pattern in patterns if pattern.matches(arguments)]
        if not matching:
            raise Question(
                "gives a program arguments that are not allowed",
                " ".join(word.source for word in command),
                hint=f"Allowed: {listed(one.text for one in patterns)}.{_advice(arguments)}",
            )
        if moves and all(pattern.names_a_folder for pattern in matching):
            raise _moved("gives a program", program.source)


def _advice(arguments: list[Word]) -> str:
    """Why an entry that seems to fit may not."""
    if not all(word.known for word in arguments):
        return " Spell out variables and globs."
    if any(word.may_be_option for word in arguments):
        return " An option may need an entry that spells it out, even where one has * or **."
    return ""


def _reads_back(script: Script) -> bool:
    """Whether the written form would pass unchanged, as it must when the gate runs again."""
    try:
        return Script(script.source).source == script.source
    except Objection:
        return False


def _changes_folder(command: list[Word]) -> bool:
    if command[0].start == "cd" and [word.source for word in command[1:]] == [WORKSPACE]:
        return False
    wrapped = command[0].start in WRAPPERS
    return any(
        word.start in ("cd", "pushd", "popd") for word in (command if wrapped else command[:1])
    )


def _moved(deed: str, part: str) -> Question:
    return Question(f"changes folder and {deed} a relative path", part, hint="Leave out the cd.")


def _question(deed: str, part: str, allowed: tuple[str, ...]) -> Question:
    return Question(f"{deed} that is not allowed", part, hint=f"Allowed: {listed(allowed)}.")
