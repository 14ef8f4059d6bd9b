"""A `command:` template, checked at load and filled for each call."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from gatecell.config.base import Mistake
from gatecell.gate.arguments import Schema
from gatecell.gate.arguments.shape import NULL
from gatecell.gate.arguments.wording import blocked, listed
from gatecell.gate.argv.reading import HOLE, Outline, outline, url_start, writers
from gatecell.gate.argv.words import MAX_WORD, UrlWord, Word
from gatecell.gate.programs import FORWARDERS, SHELLS, innermost, name_of, run_words
from gatecell.units import MIB

MAX_COMMAND = MIB

_SQL_CLIENTS = ("psql", "sqlite3", "mysql", "mariadb", "duckdb")


class Argv:
    def __init__(self, template: Sequence[str], schema: Schema) -> None:
        if not template or not template[0]:
            raise Mistake("a command needs a program: write it like [ls, -l]")
        self._schema = schema
        outlines = []
        for index, word in enumerate(template):
            try:
                outlines.append(outline(word, schema.published["properties"]))
            except Mistake as mistake:
                raise mistake.under(index) from None
        self._texts = [word.text for word in outlines]
        for index, role in run_words(self._texts):
            if index < len(outlines) and outlines[index].names:
                raise Mistake(
                    f"a placeholder cannot be, or be in, {role}: pass the value as a word of its"
                    " own after it, or read it from the JSON on standard input",
                    index,
                )
        self._start = min(innermost(self._texts), len(template) - 1)
        self._program = name_of(self._texts[self._start])
        self._words: list[str | Word | UrlWord] = []
        for index, found in enumerate(outlines):
            try:
                self._words.append(self._word(found, index) if found.names else found.text)
            except Mistake as mistake:
                raise mistake.under(index) from None
        self._names = dict.fromkeys(name for word in outlines for name in word.names)

    def render(self, arguments: Mapping[str, Any]) -> tuple[str, ...]:
        """The argv for arguments that have passed their schema."""
        argv: list[str] = []
        for word in self._words:
            if isinstance(word, str):
                argv.append(word)
            else:
                argv += word.render(arguments)
        # No character takes more than four bytes, so most commands need no closer look.
        if sum(map(len, argv)) > MAX_WORD // 4:
            sizes = [len(word.encode()) for word in argv]
            if max(sizes) > MAX_WORD or sum(sizes) > MAX_COMMAND:
                raise blocked(
                    "The command is past the limit of 128KiB a word or 1MiB in all."
                    f" Shorten: {listed(self._names)}."
                )
        return tuple(argv)

    def _word(self, found: Outline, index: int) -> Word | UrlWord:
        text, before = found.text, self._texts[index - 1]
        if re.match(rf"-{HOLE}|--[\w-]*{HOLE}", text):
            raise Mistake("a placeholder cannot name an option: write it like --name={value}")
        textual = any(str in self._schema.argument(name).types for name in found.names)
        if self._program in _SQL_CLIENTS and textual and " " in text:
            raise Mistake(
                "a value inside a query could rewrite it: take the whole query as an argument"
                " with a `sql` validator, or bind the value in a `python:` tool"
            )
        written = writers(text, self._program, before)
        if (start := url_start(text, self._program, before)) is not None:
            return UrlWord(found, written, start)
        word = Word(found, written, [name for name in found.names if self._dashed(name, index)])
        if not word.is_json:
            self._check_count(found, index)
        return word

    def _dashed(self, name: str, index: int) -> bool:
        """Whether a value that starts with a dash is known to be read as a value here."""
        ended = "--" in self._texts[self._start : index]
        if ended and self._program not in FORWARDERS and self._program not in SHELLS:
            return True
        declared = self._schema.published["properties"][name]
        if not self._schema.argument(name).types <= {int, float, NULL} or declared is False:
            return False
        return any(declared.get(bound, 0) < 0 for bound in ("minimum", "exclusiveMinimum"))

    def _check_count(self, found: Outline, index: int) -> None:
        """A word that can vanish or multiply must not change what its neighbours mean."""
        arrays = {name for name in found.names if list in self._schema.argument(name).types}
        if len(arrays) > 1:
            raise Mistake("a word is repeated for each item, so give each array a word of its own")
        optional = [name for name in found.names if not self._schema.always_has(name)]
        name = next(iter(optional or arrays), None)
        if name is None or found.text.startswith("-"):
            return
        trouble = "can be absent" if optional else "is an array"
        fix = "require it, give it a default" if optional else "make it a string"
        before = self._texts[index - 1]
        if re.fullmatch(r"--?\w[\w-]*", before):
            raise Mistake(
                f"{name!r} {trouble}, which would change what {before} applies to: {fix}, join"
                " the two like --name={value}, or put `--` between them"
            )
        later = zip(self._texts[index:], self._texts[index + 1 :], strict=False)
        if optional and any(
            HOLE in text and text[0] != "-" and (previous[:1] != "-" or previous == "--")
            for previous, text in later
        ):
            raise Mistake(f"{name!r} {trouble}, and a later value would take its place: {fix}")
