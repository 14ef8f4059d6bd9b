"""Shell words: what is known of a word's value, and the word written so that it means only that."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from gatecell.gate.validators.objection import Question

_UNQUOTED = re.compile(r"\\.|\[[!^]?[\w.-]+\]|[^\\*?\[]+|.", re.DOTALL)
_NEEDS_QUOTES = re.compile(r"""[\s'"`;&|<>()\\]|\$.""")
_EXPANSION = re.compile(r"""[`"]|\$[\w{(\[@*#?!$\\-]""")


class Piece(NamedTuple):
    """Literal text, or the source of something whose value the shell works out."""

    text: str
    known: bool = True
    splits: bool = False
    """Whether it can end its word and start another."""


class Word(NamedTuple):
    source: str
    start: str
    """What every value of the word starts with; all of the value, if it is `known`."""
    known: bool

    @property
    def may_be_option(self) -> bool:
        return self.start.startswith("-") or not (self.known or self.start)


def unsupported(text: str) -> Question:
    return Question(
        "uses shell syntax that cannot be checked",
        text,
        hint="Use plain commands, joined by |, &&, || or ;.",
    )


def joined(pieces: Sequence[Piece]) -> Word:
    source, start, known = "", "", True
    # Beside an unquoted expansion, even empty quotes matter: they keep an empty word.
    splits = any(piece.splits for piece in pieces)
    for literal, run in groupby(pieces, key=lambda piece: piece.known):
        text = "".join(piece.text for piece in run)
        if not literal:
            source, known = source + text, False
        elif text or splits:
            source += shlex.quote(text)
            start = text if known else start
    return Word(source or "''", "" if splits else start, known)


def unquoted(text: str, *, first: bool) -> Iterator[Piece]:
    if first and text[0] == "~":
        if text[1:2] not in ("", "/"):
            raise unsupported(text)
        yield Piece(text[:2], known=False)
        text = text[2:]
    for token in _UNQUOTED.findall(text):
        if token[0] == "\\" and len(token) == 2:
            if token[1] != "\n":
                yield Piece(token[1])
        elif token in ("*", "?") or (token[0] == "[" and len(token) > 1):
            yield Piece(token, known=False)
        elif _NEEDS_QUOTES.search(token) or (token == "[" and "]" in text):
            raise unsupported(text)
        else:
            yield Piece(token)


def double_quoted(text: str) -> Piece:
    """The text between the expansions of a double-quoted string."""
    if _EXPANSION.search(re.sub(r"\\.", " ", text.replace("$\\\n", "`"), flags=re.DOTALL)):
        raise unsupported(text)
    return Piece(re.sub(r'\\(?:\n|([$`"\\]))', r"\1", text))
