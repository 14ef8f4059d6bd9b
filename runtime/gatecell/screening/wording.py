"""Weighs the cues and orders in a passage.

In one automaton the gaps of the orders would multiply. So the search is for the parts between the
gaps, and only an order whose parts all occur is then looked for whole, by itself.
"""

import re
from collections import defaultdict
from functools import cache
from typing import NamedTuple

from gatecell.screening import cues, languages, orders
from gatecell.screening.findings import Reason
from gatecell.screening.patterns import Search, which_of
from gatecell.units import MIB

_PLAIN = (*cues.FAMILIES, *languages.FAMILIES)
_FAMILIES = (*_PLAIN, *orders.FAMILIES)
# Digits are read as the letters they stand in for. A 1 is either i or l, so the patterns allow it.
# All bytes outside ASCII are read as one, which keeps the automaton small.
_FOLDED = bytes.maketrans(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZ03457\t\r" + bytes(range(128, 256)),
    b"abcdefghijklmnopqrstuvwxyzoeast \n" + b"\x80" * 128,
)
_SPACE = r"[ \n*\"'`,#\x80]+"
_EDGE = "[^a-z0-9]"
# A full stop inside a word, as in an address, ends no sentence. An empty line does.
_WORD = r"[a-z0-9$@%&/(_+-]+(?:[.:]+[a-z0-9/]+[a-z0-9$@%&/_+-]*)*"
_GAP = r"(?:[ *\"'`,)\x80]+\n?|\n)[ *\"'`\x80]*"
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
    "»": f"(?:{_WORD}{_GAP})*",
    "¦": "(?:)",
    "i": "[i1]",
    "l": "[l1]",
}
_TOKEN = re.compile(r"\\.|\[(?:\\.|[^\]])*\]| [?*]?|.")


def _spelt(token: str) -> str:
    return _SHORTHAND.get(token) or (token if token.isascii() else r"\x80" * len(token.encode()))


def _pattern(phrase: str) -> str:
    spelt = _TOKEN.sub(lambda token: _spelt(token[0]), phrase.removeprefix("="))
    return f"(?:{spelt})" if phrase.startswith("=") else f"{_EDGE}(?:{spelt}){_EDGE}"


class _Order(NamedTuple):
    family: int
    weight: int
    parts: frozenset[int]
    pattern: str


@cache
def _cues() -> tuple[Search, list[tuple[int, int]]]:
    """The search for cues, and the family and weight of each."""
    patterns = {
        (number, weight): "|".join(map(_pattern, phrases))
        for number, family in enumerate(_PLAIN)
        for weight, phrases in family.phrases.items()
    }
    return which_of(patterns.values(), 12 * MIB), list(patterns)


@cache
def _orders() -> tuple[Search, list[list[_Order]]]:
    """The search for parts, and the orders that end in each."""
    numbers: dict[str, int] = {}
    ending: defaultdict[int, list[_Order]] = defaultdict(list)
    for number, family in enumerate(orders.FAMILIES, len(_PLAIN)):
        for weight, phrases in family.phrases.items():
            for phrase in phrases:
                parts = [numbers.setdefault(part, len(numbers)) for part in _parts(phrase)]
                ending[parts[-1]].append(_Order(number, weight, frozenset(parts), _pattern(phrase)))
    return which_of(numbers, 8 * MIB), [ending[part] for part in numbers.values()]


def _parts(phrase: str) -> list[str]:
    if "»" not in phrase and "¦" not in phrase:
        return [_pattern(phrase)]
    parts = phrase.rpartition("¦")[2].removeprefix("=").split("»")
    return [_pattern(f"={_EDGE}{part}") for part in parts]


@cache
def _whole(pattern: str) -> Search:
    return which_of([pattern], MIB // 2)


def weigh(passage: bytes, *, with_orders: bool) -> Reason | None:
    """The reason of the heaviest cue, if there are enough. More text never lowers the weight."""
    text = passage.translate(_FOLDED)
    if b"\\" in text:  # Much quicker than a search for two bytes.
        text = text.replace(b"\\n", b"\n")
    search, known = _cues()
    found = [known[index] for index in search(text) or ()]
    likely = _likely_orders(text) if with_orders else []
    if likely and _verdict(found + [(order.family, order.weight) for order in likely]):
        found += [(order.family, order.weight) for order in likely if _whole(order.pattern)(text)]
    return _verdict(found) if found else None


def _likely_orders(text: bytes) -> list[_Order]:
    search, ending = _orders()
    parts = set(search(text) or ())
    return [order for part in parts for order in ending[part] if order.parts <= parts]


def _verdict(found: list[tuple[int, int]]) -> Reason | None:
    heaviest = dict(sorted(found))
    weights = heaviest.values()
    if (total := sum(weights)) < cues.ENOUGH:
        return None
    faint = sum(weight for weight in weights if weight <= cues.FAINT)
    if total - faint + min(faint, cues.ALL_FAINT) < cues.ENOUGH:
        return None
    return _FAMILIES[max(heaviest, key=heaviest.__getitem__)].reason
