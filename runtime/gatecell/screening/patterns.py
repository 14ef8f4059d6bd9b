"""Compiles patterns for RE2, which reads any bytes once and in bounded memory."""

from collections.abc import Callable, Iterable, Iterator

import re2  # type: ignore[import-untyped]

from gatecell.units import MIB

Search = Callable[[bytes], list[int] | None]


def _options(memory: int) -> re2.Options:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.never_capture = True
    options.log_errors = False
    options.max_mem = memory
    return options


def which_of(patterns: Iterable[str], memory: int = 2 * MIB) -> Search:
    """A search that gives the positions in `patterns` of all that occur, in one pass."""
    together = re2.Set.SearchSet(_options(memory))
    for pattern in patterns:
        together.Add(pattern.encode())
    together.Compile()
    return together.Match  # type: ignore[no-any-return]


def spans_of(patterns: Iterable[str]) -> Callable[[bytes, int], Iterator[tuple[int, int]]]:
    """A search that gives the span of each match, from an offset on."""
    either = re2.compile("|".join(patterns).encode(), _options(2 * MIB))
    return lambda data, start: (found.span() for found in either.finditer(data, start))
