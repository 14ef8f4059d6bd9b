"""Answers DNS questions on the cell's loopback (RFC 1035, section 4.1).

A container with no network has an empty /etc/hosts, and resolvers then ask 127.0.0.1. The cell's
own names lead there; every other name fails at once.
"""

from __future__ import annotations

_HEADER = 12
_TYPE_A = b"\0\1"
_NO_SUCH_NAME = 3
# The name in the question, type A, class IN, an hour to live, four bytes: 127.0.0.1.
_LOOPBACK = b"\xc0\x0c\0\1\0\1\0\0\x0e\x10\0\4\x7f\0\0\1"


def answer(query: bytes, hostname: bytes) -> bytes:
    """The reply to `query`, or nothing if it is not a question."""
    labels = []
    at = _HEADER
    while at < len(query) and query[at]:
        labels.append(query[at + 1 : at + 1 + query[at]].lower())
        at += 1 + query[at]
    end = at + 5
    if end > len(query) or query[2] & 0x80:
        return b""
    known = labels[-1:] == [b"localhost"] or labels == [hostname]
    found = known and query[at + 1 : at + 3] == _TYPE_A
    flags = bytes([0x84 | query[2] & 1, 0x80 if known else 0x80 | _NO_SUCH_NAME])
    counts = bytes([0, 1, 0, found, 0, 0, 0, 0])
    return query[:2] + flags + counts + query[_HEADER:end] + _LOOPBACK * found
