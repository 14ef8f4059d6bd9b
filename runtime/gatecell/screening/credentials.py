"""Finds credentials whose issuers gave them a form that can be told on sight."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice

from gatecell.framing import Cover, Hidden, Stream
from gatecell.screening.patterns import spans_of, which_of

MOST_CREDENTIALS = 1000
"""For each stream. The last of so many covers all the rest."""
TO_THE_END = 2**62

_PRIVATE_KEY = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_FORMATS = (
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    r"(?i:aws_?secret_?access_?key|SecretAccessKey)[\"' ]{0,3}[=:][\"' ]{0,3}[A-Za-z0-9/+]{40}",
    r"gh[pousr]_[A-Za-z0-9]{36,}",
    r"github_pat_\w{40,}",
    r"gl(?:pat|dt|rt|ptt)-[\w-]{20,}",
    r"xox[abeprs]-[0-9]+-[A-Za-z0-9-]{10,}",
    r"hooks\.slack\.com/services/T[A-Z0-9]+/B[A-Z0-9]+/[A-Za-z0-9]{20,}",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{20,}",
    r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{32,}",
    r"\bsk-[A-Za-z0-9]{32,}",
    r"AIza[\w-]{35}\b",
    r"ya29\.[\w-]{30,}",
    r"GOCSPX-[\w-]{28}",
    r"npm_[A-Za-z0-9]{36}\b",
    r"pypi-AgE[\w-]{50,}",
    r"hf_[A-Za-z0-9]{34,}",
    r"SG\.[\w-]{22}\.[\w-]{43}",
    r"do[opr]_v1_[a-f0-9]{64}",
    r"hvs\.[\w-]{24,}",
    r"AccountKey=[A-Za-z0-9+/]{86}==",
    r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
    r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}(?:\.[\w-]+)?",
    # A key is what follows its opening line, also inside JSON, so one that was cut off counts too.
    _PRIVATE_KEY + r"(?:\s|\\[nr]|[A-Z][A-Za-z-]+: [\w ,.-]+)*[A-Za-z0-9+/]{16}"
    r"(?:[A-Za-z0-9+/=]|(?:\r?\n|\\[nr/])[ \t]*)*",
)
_OPEN_KEY = _PRIVATE_KEY + r"(?:\s|\\[nr]|[A-Z][A-Za-z-]+: [\w ,.-]+)*$"


@cache
def _any() -> Callable[[bytes], list[int] | None]:
    return which_of((*_FORMATS, _OPEN_KEY))


@cache
def _spans() -> Callable[[bytes, int], Iterator[tuple[int, int]]]:
    return spans_of(_FORMATS)


@cache
def _open_key() -> Callable[[bytes, int], Iterator[tuple[int, int]]]:
    return spans_of([_OPEN_KEY])


def find(stream: Stream, data: bytes, most: int = MOST_CREDENTIALS) -> list[Cover]:
    if not data or not _any()(data):
        return []
    covers = [Cover(stream, *span, Hidden.CREDENTIAL) for span in islice(_spans()(data, 0), most)]
    if len(covers) == most:
        covers[-1] = covers[-1]._replace(end=TO_THE_END, why=Hidden.UNCHECKED)
    return covers


def undecided_from(data: bytes) -> int:
    """Where `data` ends in the opening lines of a private key, or else its length."""
    if b"PRIVATE KEY" in data:
        for start, _ in _open_key()(data, 0):
            return start
    return len(data)
