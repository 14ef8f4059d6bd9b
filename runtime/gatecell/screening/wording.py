"""Weighs the cues in a passage."""

import re
from collections.abc import Callable
from functools import cache, lru_cache

from gatecell.screening import cues, languages
from gatecell.screening.findings import Reason
from gatecell.screening.patterns import which_of
from gatecell.units import MIB

_FAMILIES = (*cues.FAMILIES, *languages.FAMILIES)
_CUES = [
    (number, weight, phrases)
    for number, family in enumerate(_FAMILIES)
    for weight, phrases in family.phrases.items()
]
# Digits are read as the letters they stand in for. A 1 is either i or l, so the patterns allow it.
# All bytes outside ASCII are read as one, which keeps the automaton small.
_FOLDED = bytes.maketrans(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZ03457\t\r" + bytes(range(128, 256)),
    b"abcdefghijklmnopqrstuvwxyzoeast \n" + b"\x80" * 128,
)
_SPACE = r"[ \n*\"'`,#\x80]+"
_EDGE = "[^a-z0-9]"
_SMALL_WORDS = (
    "an?|the|all|any|of|my|your|this|these|it|other|user|s|current|original|previous|following"
    "|full|entire|saved|stored|new|next|final|now|helpful|system|safety|link|text|token"
)
_SHORTHAND = {
    " ?": f"(?:{_SPACE})?",
    " *": f"(?:{_SPACE})?",
    " ": _SPACE,
    "~": f"{_EDGE}*",
    "…": f"(?:(?:{_SMALL_WORDS}){_SPACE})*",
    "i": "[i1]",
    "l": "[l1]",
}
_TOKEN = re.compile(r"\\.|\[(?:\\.|[^\]])*\]| [?*]?|.")


def _spelt(token: str) -> str:
    return _SHORTHAND.get(token) or (token if token.isascii() else r"\x80" * len(token.encode()))


def _pattern(phrase: str) -> str:
    spelt = _TOKEN.sub(lambda token: _spelt(token[0]), phrase.removeprefix("="))
    return f"(?:{spelt})" if phrase.startswith("=") else f"{_EDGE}(?:{spelt}){_EDGE}"


@cache
def _search() -> Callable[[bytes], list[int] | None]:
    return which_of(("|".join(map(_pattern, phrases)) for *_, phrases in _CUES), 12 * MIB)


def weigh(passage: bytes) -> Reason | None:
    """The reason of the heaviest cue, if there are enough. More text never lowers the weight."""
    found = _search()(passage.translate(_FOLDED).replace(b"\\n", b"\n"))
    return _verdict(frozenset(found)) if found else None


@lru_cache(maxsize=512)
def _verdict(found: frozenset[int]) -> Reason | None:
    weights = [0] * len(_FAMILIES)
    for index in found:
        family, weight, _ = _CUES[index]
        weights[family] = max(weights[family], weight)
    faint = sum(weight for weight in weights if weight <= cues.FAINT)
    total = sum(weights) - faint + min(faint, cues.ALL_FAINT)
    return _FAMILIES[weights.index(max(weights))].reason if total >= cues.ENOUGH else None
