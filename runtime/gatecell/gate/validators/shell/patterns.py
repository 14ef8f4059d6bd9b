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
    "add blame branch checkout commit describe diff log ls-files ls-tree mv reset restore rev-list"
    " rev-parse rm shortlog show status switch tag"
)

Matcher = Callable[[Word], bool]


class Pattern:
    def __init__(self, text: str) -> None:
        try:
            words = shlex.split(text)
        except ValueError:
            words = []
        if not words or re.search(r"[*=]", words[0]):
            raise Mistake("start with a program's name and close every quote, like 'git log **'")
        self.text = text
        self.program = words[0]
        if len(words) == 1:
            words.append("**")
        inner = _checked(words)
        name = programs.name_of(words[inner])
        self._risky = _RISKY_OPTIONS.get(name, "").split()
        self._bundles = name != "find"
        self._steps: list[tuple[Matcher, bool]] = []
        for index, word in enumerate(words[1:], 1):
            if word == "**":
                free = index > inner and _takes_options(name, words[inner:index])
                self._steps.append((self._harmless if free else _operand, True))
            else:
                self._steps.append((self._matcher(word), False))

    def matches(self, arguments: Sequence[Word]) -> bool:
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


def _takes_options(name: str, before: Sequence[str]) -> bool:
    """Whether `**` may match options after the words `before`, a program and its arguments."""
    if name not in programs.RUNNERS or name == "find":
        return True
    if name == "git" and len(before) > 1 and before[1] in _PLAIN_GIT:
        return True
    if grammar := programs.INTERPRETERS.get(name):
        return grammar.last
    return before[-1] == "--" and name != "git"


def _checked(words: list[str]) -> int:
    """Where the innermost program stands, in a pattern that leaves nothing to be run open."""
    inner = 0
    for index, role in programs.run_words(words):
        word = words[index] if index < len(words) else "*"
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
    if name in programs.RUNNERS and not "".join(rest[:1]).strip("*"):
        raise Mistake(
            f"{name} can run other programs: give it a pattern whose first argument is spelt out,"
            " like 'git status' or 'find . **'"
        )
    fed = "xargs" in map(programs.name_of, words[:inner])
    if fed and (name in programs.RUNNERS or name in _RISKY_OPTIONS):
        raise Mistake(f"xargs can hand {name} options that run other programs: allow {name} itself")
    return inner
