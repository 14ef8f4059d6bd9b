"""Reads many files from a bucket in few requests, several at a time. Everything here blocks."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from gatecell.units import KIB, MIB
from gatecell.workspace.blobs import CHUNK, file_name
from gatecell.workspace.s3 import S3, gone
from gatecell.workspace.tree import Entry

_WINDOW = 8 * MIB
"""How far one reader fetches ahead."""
_LONGEST_RANGE, _WIDEST_GAP = 2 * MIB, 64 * KIB
_MOST_CACHED, _PER_PIECE = 32 * MIB, 300
_REQUESTS = ThreadPoolExecutor(32, "gatecell-bucket")


class Piece(NamedTuple):
    pack: int
    start: int
    end: int


def pieces(entry: Entry) -> Iterator[Piece]:
    end = entry.offset + entry.size
    return (Piece(entry.pack, at, min(at + CHUNK, end)) for at in range(entry.offset, end, CHUNK))


class Ranges:
    """An object never changes, so nothing in the cache can be stale."""

    def __init__(self, s3: S3) -> None:
        self._s3 = s3
        self._cache: OrderedDict[Piece, bytes] = OrderedDict()
        self._cached, self._lock = 0, threading.Lock()

    def get(self, wanted: Iterable[Piece]) -> dict[Piece, bytes]:
        found: dict[Piece, bytes] = {}
        missing: set[Piece] = set()
        with self._lock:
            for piece in wanted:
                if content := self._cache.get(piece):
                    found[piece] = content
                    self._cache.move_to_end(piece)
                else:
                    missing.add(piece)
        groups = _neighbours(missing)
        for fetched in (_REQUESTS.map if len(groups) > 1 else map)(self._fetch, groups):
            found |= fetched
        return found

    def remember(self, contents: dict[Piece, bytes]) -> None:
        with self._lock:
            for piece, content in contents.items():
                # Large files come quickly as it is, and would push out thousands of small ones.
                if len(content) < CHUNK and piece not in self._cache:
                    self._cache[piece] = content
                    self._cached += len(content) + _PER_PIECE
            while self._cached > _MOST_CACHED:
                self._cached -= len(self._cache.popitem(last=False)[1]) + _PER_PIECE

    def forget(self) -> None:
        with self._lock:
            self._cache.clear()
            self._cached = 0

    def _fetch(self, group: list[Piece]) -> dict[Piece, bytes]:
        pack, start, _ = group[0]
        content = self._s3.get(file_name(pack), start, group[-1].end - start)
        fetched = {p: bytes(content[p.start - start : p.end - start]) for p in group}
        self.remember(fetched)
        return fetched


class RangeReader:
    def __init__(self, ranges: Ranges, plan: Iterable[Entry]) -> None:
        self._ranges = ranges
        self._plan = (piece for entry in plan for piece in pieces(entry))
        self._window: dict[Piece, bytes] = {}

    def read(self, entry: Entry) -> Iterator[bytes]:
        """Others may be able to write to a bucket, so a file's last chunk waits for its hash."""
        digest = hashlib.sha256()
        for piece in pieces(entry):
            if piece not in self._window:
                self._window.clear()
                self._window = self._ranges.get([piece, *window(self._plan)])
            digest.update(chunk := self._window[piece])
            is_last = piece.end == entry.offset + entry.size
            if is_last and entry.digest and digest.digest() != entry.digest:
                self._ranges.forget()
                raise gone(file_name(entry.pack), "its content has changed")
            yield chunk

    def close(self) -> None:
        self._window.clear()


def window(plan: Iterator[Piece]) -> Iterator[Piece]:
    """Takes as much from `plan` as may be held in memory."""
    size = 0
    while size < _WINDOW and (piece := next(plan, None)):
        size += piece.end - piece.start + _PER_PIECE
        yield piece


def _neighbours(wanted: Iterable[Piece]) -> list[list[Piece]]:
    """Groups that one request each can fetch."""
    groups: list[list[Piece]] = []
    for piece in sorted(wanted):
        last = groups[-1] if groups else None
        if (
            last
            and last[0].pack == piece.pack
            and 0 <= piece.start - last[-1].end <= _WIDEST_GAP
            and piece.end - last[0].start <= _LONGEST_RANGE
        ):
            last.append(piece)
        else:
            groups.append([piece])
    return groups
