"""Holds the words of a command to the real command line, without running it."""

import re
import shlex
from functools import cache

from typer.main import get_command

from gatecell.cli.entry import _build

_IN_A_SCRIPT = re.compile(r"(?:^|-- |server |/bin/|=\S+ )gatecell ([a-z][^\n&|>)]*)", re.MULTILINE)


def parse_each(script: str) -> None:
    """Raises what the command line would, for each `gatecell` command of a script."""
    for name, value in re.findall(r'^(\w+)="(.*)"$', script, re.MULTILINE):
        script = script.replace(f"${name}", value)
    for line in _IN_A_SCRIPT.findall(script):
        command, rest = _descend(shlex.split(line, comments=True))
        command.make_context("gatecell", rest)


def require_known(mention: str) -> None:
    """Prose may leave out what a command requires, but names only real commands and options."""
    command, rest = _descend(mention.split()[1:])
    known = {name for parameter in command.params for name in parameter.opts} | {"--help"}
    assert set(re.findall(r"--[\w-]+", " ".join(rest))) <= known, mention


def _descend(words: list[str]):
    command = _root(words[0])
    while words and words[0].isascii() and words[0][0].islower() and hasattr(command, "commands"):
        assert words[0] in command.commands, f"gatecell has no {' '.join(words)}"
        command, words = command.commands[words[0]], words[1:]
    return command, words


@cache
def _root(name: str):
    return get_command(_build(name))
