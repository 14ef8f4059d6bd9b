"""Patterns of allowed commands, such as `ls`, `git status` and `git log **`."""

import re
import shlex
from collections.abc import Callable, Sequence

import re2  # type: ignore[import-untyped]

from gatecell.config.base import Mistake
from gatecell.gate import programs
from gatecell.gate.programs import Role
from gatecell.gate.validators.shell.words import Word
from gatecell.globs import any_of

# Options by which an otherwise plain program runs another or, for find and git, changes files.
# No wildcard matches them. A long option also stands for its abbreviations.
_RISKY_OPTIONS = {
    "find": "-exec -execdir -ok -okdir -delete -fprint -fprint0 -fprintf -fls",
    "git": "--output --ext-diff --template --exec --upload-pack --receive-pack",
    "git grep": "-O --open-files-in-pager",
    "sort": "--compress-program",
    "split": "--filter",
    "rg": "--pre --hostname-bin",
    "ag": "--pager",
    "fd": "-x -X --exec --exec-batch",
    "install": "--strip-program",
    "wget": "-e --execute --use-askpass --config",
    # Bash evaluates a subscript in the name that these take, substitutions included.
    "printf": "-v",
    "test": "-v",
    "wait": "-p",
    "jobs": "-x",
}
_PLAIN_GIT = programs.names(
    "add blame branch checkout commit describe diff grep log ls-files ls-tree mv reset restore"
    " rev-list rev-parse rm shortlog show status switch tag"
)
_GIT_RUNS_OPERANDS = ("bisect", "config", "filter-branch", "submodule")
_OPERATORS = frozenset({"|", "||", "&&", ">", ">>", "<"})
# A sed script can run programs and write files, so its one wildcard stands for line numbers.
_SED_LINES, _LINES = "*p", re.compile(r"\d+(?:,(?:\d+|\$))?p", re.ASCII)

Matcher = Callable[[Word], bool]


class Pattern:
    def __init__(self, text: str) -> None:
        try:
            words = shlex.split(text)
        except ValueError:
            words = []
        if not words or re.search(r"[*=]", words[0]):
            raise Mistake("start with a program's name and close every quote, like 'git log **'")
        if _OPERATORS.intersection(words).intersection(text.split()):
            raise Mistake(
                "an entry is one program: give each its own, and list files under `redirects`"
            )
        self.text = text
        self.program = words[0]
        self.names_a_folder = any(re.match(r"[^/-][^*]*/.*\*", word) for word in words[1:])
        """Whether it allows the files of a folder, which a `cd` would make another."""
        if len(words) == 1:
            words.append("**")
        inner = _checked(words)
        name = programs.name_of(words[inner])
        subcommand = "".join(_from_subcommand(words[inner:])[:1])
        options = _RISKY_OPTIONS.get(f"{name} {subcommand}") or _RISKY_OPTIONS.get(name, "")
        self._risky = options.split()
        self._bundles = name != "find"
        self._steps: list[tuple[Matcher, bool]] = []
        for index, word in enumerate(words[1:], 1):
            if word == "**":
                free = index > inner and _takes_options(name, words[inner:index])
                self._steps.append((self._harmless if free else _operand, True))
            elif (name, word) == ("sed", _SED_LINES):
                self._steps.append((_line_numbers, False))
            else:
                self._steps.append((self._matcher(word), False))
        self._takes_anything = self._steps == [(self._harmless, True)] and not self._risky

    def matches(self, arguments: Sequence[Word]) -> bool:
        if self._takes_anything:
            return True
        reached = {0}
        for fits, repeats in self._steps:
            if repeats:
                for at in range(min(reached), len(arguments)):
                    if at in reached and fits(arguments[at]):
                        reached.add(at + 1)
            else:
                reached = {at + 1 for at in reached if at < len(arguments) and fits(arguments[at])}
                if not reached:
                    return False
        return len(arguments) in reached

    def _matcher(self, glob: str) -> Matcher:
        if "*" not in glob:
            return lambda word: word.known and word.start == glob
        if glob == "*":
            return lambda word: word.known and not word.may_be_option
        spelt = any_of([".*".join(map(re2.escape, glob.split("*")))])
        fits = self._harmless if glob[0] == "-" else _operand
        return lambda word: (
            word.known
            and fits(word)
            and spelt(word.start)
            and ".." not in re.split("[/=]", word.start)
        )

    def _harmless(self, word: Word) -> bool:
        if not self._risky or not word.may_be_option:
            return True
        if not word.known:
            return False
        given = word.start.partition("=")[0]
        if given.startswith("--"):
            return given == "--" or not any(option.startswith(given) for option in self._risky)
        if not self._bundles:
            return given not in self._risky
        return not any(len(option) == 2 and option[1] in given for option in self._risky)


def _operand(word: Word) -> bool:
    return not word.may_be_option


def _line_numbers(word: Word) -> bool:
    return word.known and bool(_LINES.fullmatch(word.start))


def _from_subcommand(words: Sequence[str]) -> Sequence[str]:
    """What follows git and its own options, such as `-C folder`."""
    at = 1
    while at < len(words) and words[at].startswith("-"):
        at += 1 + (words[at] in ("-C", "-c", "--git-dir", "--work-tree"))
    return words[at:]


def _takes_options(name: str, before: Sequence[str]) -> bool:
    """Whether `**` may match options after the words `before`, a program and its arguments."""
    if name not in programs.RUNNERS or name == "find":
        return True
    if name == "git" and _PLAIN_GIT.intersection(_from_subcommand(before)[:1]):
        return True
    if grammar := programs.INTERPRETERS.get(name):
        return grammar.last
    return before[-1] == "--" and name != "git"


def _checked(words: list[str]) -> int:
    """Where the innermost program stands, in a pattern that leaves nothing to be run open."""
    inner = 0
    for index, role in programs.run_words(words):
        word = words[index] if index < len(words) else "*"
        if word == _SED_LINES and programs.name_of(words[inner]) == "sed":
            word = "1p"
        if "**" in words[:index] or (
            "*" in word and (role is not Role.FILE or not word.strip("*"))
        ):
            raise Mistake(
                f"{words[0]} runs other programs or code, and this leaves open {role}: spell that"
                " out, like 'python -m pytest **' or 'xargs wc -l'"
            )
        if role is Role.PROGRAM and programs.name_of(words[inner]) != "find":
            inner = index
    name, rest = programs.name_of(words[inner]), words[inner + 1 :]
    first = "".join(rest[:1])
    has_subcommands = name in programs.FORWARDERS and name != "find"
    if (name in programs.RUNNERS and not first.strip("*")) or (has_subcommands and "*" in first):
        raise Mistake(
            f"{name} can run other programs: give it a pattern whose first argument is spelt out,"
            " like 'git status' or 'find . **'"
        )
    if name == "git":
        _check_git(words[inner:])
    fed = "xargs" in map(programs.name_of, words[:inner])
    if fed and (name in programs.RUNNERS or name in _RISKY_OPTIONS):
        raise Mistake(f"xargs can hand {name} options that run other programs: allow {name} itself")
    return inner


def _check_git(words: list[str]) -> None:
    subcommand, *rest = _from_subcommand(words) or ["*"]
    own = " ".join(words[: len(words) - len(rest)]).replace("-C * ", "")
    runs = subcommand in _GIT_RUNS_OPERANDS and rest[:1] != ["--get"]
    if "*" in own + subcommand or (runs and "*" in "".join(rest)):
        raise Mistake(
            "git runs the programs that its settings and some subcommands name, and this leaves"
            " them open: spell out all up to a plain subcommand, like 'git log **'"
        )
