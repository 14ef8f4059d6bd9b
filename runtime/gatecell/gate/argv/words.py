"""The words of a template that hold placeholders, and what each becomes for a call."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from gatecell.gate.arguments.wording import blocked
from gatecell.gate.argv.reading import HOLE, Outline
from gatecell.gate.argv.settings import Unfit, Writer, in_json, in_json_string

MAX_WORD = 128 * 1024 - 1
"""Linux starts no program with a longer argument."""
MAX_ITEMS = 4096


class Word:
    """Becomes one word; none if a value is absent; and one for each item of an array."""

    def __init__(
        self, outline: Outline, writers: Sequence[Writer], dashed: Collection[str] = ()
    ) -> None:
        self.names = outline.names
        self._first, *after = outline.text.split(HOLE)
        self._holes = list(zip(outline.names, writers, after, strict=True))
        self._dashed = dashed
        """The arguments that may start this word with a dash."""
        self.is_json = any(writer in (in_json, in_json_string) for writer in writers)
        self._joined = bool(re.fullmatch(r"-[A-Za-z]+", self._first))

    def render(self, arguments: Mapping[str, Any]) -> list[str]:
        if not self.is_json:
            for name in self.names:
                value = arguments.get(name)
                if value is None:
                    return []
                if type(value) is list:
                    return self._repeated(arguments, name)
        return [self._filled(arguments)]

    def _repeated(self, arguments: Mapping[str, Any], name: str) -> list[str]:
        values = {other: arguments.get(other) for other in self.names}
        if None in values.values():
            return []
        words, size = [], 0
        for item in arguments[name]:
            words.append(self._filled(values | {name: item}))
            size += len(words[-1])
            if len(words) > MAX_ITEMS or size > 8 * MAX_WORD:
                raise blocked(
                    f"Argument {name!r} is past the limit of {MAX_ITEMS:,} items or 1MiB."
                )
        return words

    def _filled(self, arguments: Mapping[str, Any]) -> str:
        word = self._first
        for name, write, after in self._holes:
            value = arguments.get(name)
            try:
                if type(value) is str and len(value) > MAX_WORD:
                    raise Unfit("is longer than the 128KiB that a command can be given")
                text = write(value)
                if write is in_json_string and value is None:
                    text = ""
                if not self.is_json:
                    self._check_start(word, text + after, name, empty=not text)
            except Unfit as unfit:
                raise blocked(f"Argument {name!r} {unfit}.") from None
            word += text + after
        return word

    def _check_start(self, before: str, text: str, name: str, *, empty: bool) -> None:
        joined = self._joined and before == self._first
        if joined and not text:
            raise Unfit("must not be empty, or its option would take the next word")
        if not before and text[:1] == "-" and name not in self._dashed:
            raise Unfit("must not start with '-', which would make it an option")
        if text[:1] == "@" and not empty and (joined or before[-1:] in ("", "=")):
            raise Unfit("must not start with '@', which many programs read as a file's name")


class UrlWord:
    """A URL whose query loses the pairs of absent values, and repeats the pairs of arrays."""

    def __init__(self, outline: Outline, writers: Sequence[Writer], start: int) -> None:
        self.names = outline.names
        rest, mark, fragment = outline.text[start:].partition("#")
        path, _, query = rest.partition("?")
        names, left = list(outline.names), list(writers)
        pieces = []
        for text in (outline.text[:start] + path, *filter(None, query.split("&")), mark + fragment):
            count = text.count(HOLE)
            pieces.append(Word(Outline(text, tuple(names[:count])), left[:count]))
            del names[:count], left[:count]
        self.address, *self._pairs, self._fragment = pieces

    def render(self, arguments: Mapping[str, Any]) -> list[str]:
        addresses = self.address.render(arguments)
        if len(addresses) != 1:
            names = " and ".join(map(repr, self.address.names))
            raise blocked(f"The URL needs exactly one value for argument {names}.")
        url = addresses[0]
        if self._pairs and (pairs := [t for pair in self._pairs for t in pair.render(arguments)]):
            url += "?" + "&".join(pairs)
        return [url + "".join(self._fragment.render(arguments))]
