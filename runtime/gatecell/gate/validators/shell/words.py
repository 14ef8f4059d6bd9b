"""Shell words: what is known of a word's value, and the word written so that it means only that."""

import re
import shlex
from collections.abc import Iterable, Iterator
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


def joined(pieces: Iterable[Piece]) -> Word:
    source, literal, start, known = "", "", "", True
    for piece in pieces:
        if piece.known:
            literal += piece.text
            start += piece.text if known else ""
        else:
            source += (shlex.quote(literal) if literal else "") + piece.text
            literal, known = "", False
            start = "" if piece.splits else start
    return Word(source + (shlex.quote(literal) if literal or known else ""), start, known)


def unquoted(text: str, *, first: bool) -> Iterator[Piece]:
    if first and text[0] == "~":
        if text[1:2] not in ("", "/"):
            raise unsupported(text)
        yield Piece(text[:2], known=False)
        text = text[2:]
    for token in _UNQUOTED.findall(text):
        if token[0] == "\\" and len(token) == 2:
            yield Piece(token[1].strip("\n"))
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
