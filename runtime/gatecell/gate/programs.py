"""What the gate knows of programs that run other programs, or code given as an argument.

A `command:` template and a shell pattern both leave some words to the model. Neither may leave
it a word that is run.
"""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple


class Role(StrEnum):
    PROGRAM = "the program"
    FILE = "the script that is run"
    CODE = "code that is run"


class Grammar(NamedTuple):
    """As much of an interpreter's command line as it takes to find what it runs."""

    code: str
    """Matches the options that are followed by the code to run."""
    data: str = ""
    """The options that are followed by a word of data."""
    loads: str = ""
    """The options that are followed by more code, or by where to find it."""
    operand: Role = Role.FILE
    last: bool = False
    """Whether whatever follows the code is left to that code."""


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


SHELLS = names("sh bash rbash dash ash zsh ksh mksh fish csh tcsh")
_GRAMMARS = {
    " ".join(SHELLS): Grammar(
        r"-[a-zA-Z]*c[a-zA-Z]*|--command",
        data="-o +o -O +O -eo -euo -uo -euxo -exo",
        loads="--rcfile --init-file",
        last=True,
    ),
    "python pypy ipython": Grammar(r"-[a-zA-Z]*[cm]", data="-W -X", last=True),
    "node nodejs bun tsx ts-node": Grammar(
        r"-p?e|-p|--eval|--print", loads="-r --require --import --loader"
    ),
    "perl ruby lua luajit": Grammar(r"-\w*[eE]", loads="-I -r"),
    "php": Grammar(r"-[rRBEf]", loads="-d -c"),
    "Rscript R julia tclsh osascript source .": Grammar(r"-[eE]|--eval"),
    "awk gawk mawk nawk": Grammar(r"-[ef]|--source|--file", "-v -F --assign", "-i -l", Role.CODE),
    "sed": Grammar(r"-[a-zA-Z]*[ef]|--expression|--file", "-l", operand=Role.CODE),
    "jq gojq": Grammar(r"-f|--from-file", "--indent", "-L", Role.CODE),
}
INTERPRETERS = {name: grammar for group, grammar in _GRAMMARS.items() for name in names(group)}
WRAPPERS = {
    "env": "-u -C --unset --chdir",
    "sudo": "-u -g -C -D -h -p -R -T -U --user --group",
    "doas": "-u -C",
    "timeout": "-s -k --signal --kill-after",
    "nice": "-n --adjustment",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "xargs": "-a -d -E -I -L -n -P -s",
    "time": "-f -o",
    "exec": "-a",
    "strace": "-e -o -p -s",
    "flock": "-w -E",
    "npx": "-p --package",
    "uvx": "--from --with --python",
} | dict.fromkeys(
    names(
        "nohup setsid command builtin busybox chroot taskset chrt unshare nsenter setpriv ltrace"
        " valgrind fakeroot xvfb-run unbuffer bunx"
    ),
    "",
)
"""Programs whose first operand is another program, with their options that take a value."""
EVALUATORS = names(
    "eval ssh su runuser watch parallel script trap alias pwsh powershell coproc let hash enable"
    " read mapfile readarray getopts set shopt bind compgen complete fc bwrap hyperfine entr"
)
"""Programs and builtins that may run, or store to be run, any of their arguments."""
FORWARDERS = names(
    "find npm pnpm yarn cargo go uv poetry pipenv pipx bundle deno dotnet docker podman kubectl"
    " tox nox conda mamba"
)
"""Programs after whose `--` a word can still be an option, their own or another program's."""
RUNNERS = names(
    "git make cmake ninja tar zip rsync scp sftp vi vim nvim ex ed emacs less more man gdb pip"
    " java gcc cc g++ clang sqlite3 psql mysql duckdb tmux screen expect at crontab dc"
    " mariadb gradle mvn just rake perf nodemon coverage pdb"
).union(INTERPRETERS, WRAPPERS, EVALUATORS, FORWARDERS)
"""Every program that is known to run others when it is given the right arguments."""

_STARTS_A_SHELL = {
    "env": r"-\w*S|--split",
    "flock": r"-c|--command",
    "npx": r"-c|--call",
    "npm": r"-c|--call",
    "pnpm": r"-c|--shell-mode",
    "sudo": r"-[si]$|--shell|--login",
}
_NAMED_DATA = ("--arg", "--argjson", "--slurpfile", "--rawfile")
_OWN_OPERAND = ("timeout", "flock", "chroot", "taskset", "chrt")
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_RUN_SUBCOMMANDS = {
    **dict.fromkeys(("uv run", "poetry run", "pipenv run", "bundle exec"), WRAPPERS["uvx"]),
    **dict.fromkeys(("npm exec", "npm x", "pnpm exec", "pnpm dlx"), "--package"),
    **dict.fromkeys(("yarn exec", "yarn dlx"), WRAPPERS["npx"]),
    **dict.fromkeys(("conda run", "mamba run"), "-n -p --name --prefix --cwd"),
    "pipx run": "--spec --python",
}
"""Subcommands that act as wrappers do."""


def name_of(program: str) -> str:
    """`python` for `/usr/bin/python3.12`."""
    name = program.rpartition("/")[2]
    return name if name in RUNNERS else name.rstrip("0123456789.")


def innermost(words: Sequence[str]) -> int:
    """Where the program stands that gets the last words; past the end if a wrapper lacks one."""
    return max(index for index, role in run_words(words) if role is Role.PROGRAM)


def run_words(words: Sequence[str], start: int = 0) -> Iterator[tuple[int, Role]]:
    """The position of each word that is run, and not merely read."""
    yield start, Role.PROGRAM
    name = name_of(words[start]) if start < len(words) else ""
    rest = range(start + 1, len(words))
    if name in EVALUATORS:
        yield from ((index, Role.CODE) for index in rest)
    elif name in INTERPRETERS:
        yield from _interpreted(words, start + 1, INTERPRETERS[name])
    elif name in WRAPPERS:
        yield from _wrapped(words, start + 1, name, WRAPPERS[name])
    elif rest and (both := f"{name} {words[start + 1]}") in _RUN_SUBCOMMANDS:
        yield from _wrapped(words, start + 2, name, _RUN_SUBCOMMANDS[both])
    elif rest and (name, words[start + 1]) in (("deno", "eval"), ("deno", "run")):
        yield from _interpreted(words, start + 2, Grammar("-p", operand=Role.CODE))
    elif name == "find":
        for index in rest:
            if words[index] in _FIND_RUNS:
                yield from run_words(words, index + 1)


def _wrapped(words: Sequence[str], at: int, name: str, valued: str) -> Iterator[tuple[int, Role]]:
    own = name in _OWN_OPERAND
    while at < len(words):
        word = words[at]
        if name in _STARTS_A_SHELL and re.match(_STARTS_A_SHELL[name], word):
            yield from ((index, Role.CODE) for index in range(at, len(words)))
            return
        if word.startswith("-") or re.match(r"\w+=", word):
            at += 1 + (word in names(valued))
        elif own:
            at, own = at + 1, False
        else:
            break
    yield from run_words(words, at)


def _interpreted(words: Sequence[str], at: int, grammar: Grammar) -> Iterator[tuple[int, Role]]:
    found = pending = False
    while at < len(words):
        word = words[at]
        if word in _NAMED_DATA:
            at += 2
        elif word in names(grammar.data):
            at += 1
        elif word in names(grammar.loads):
            yield (at := at + 1), Role.CODE
        elif word.startswith("-"):
            pending = pending or bool(re.fullmatch(grammar.code, word))
            if pending or not found or re.match(grammar.code, word):
                yield at, Role.CODE
        elif pending or not found:
            yield at, Role.CODE if pending else grammar.operand
            if grammar.last or not (pending or grammar.operand is Role.CODE):
                return
            found, pending = True, False
        at += 1
