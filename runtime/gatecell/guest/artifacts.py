"""Which of a call's new files are worth returning with its result. Both sides run this code."""

from __future__ import annotations

from .records import LONGEST_PATH

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

MOST = 20
ROOM = 4 * 1024 * 1024 - 64 * 1024
"""For a whole result: a little under what a gRPC client accepts by default."""

_PICTURES = (b".png", b".jpg", b".jpeg", b".gif", b".webp", b".svg")
_CACHES = {b"__pycache__", b"node_modules", b"site-packages"}


def is_picture(path: bytes) -> bool:
    return path.lower().endswith(_PICTURES)


def choose(paths: Iterable[bytes]) -> list[bytes]:
    """Pictures first, then what is nearest the top."""
    plain = (path for path in paths if b"/." not in b"/" + path and len(path) <= LONGEST_PATH)
    shown = [path for path in plain if _CACHES.isdisjoint(path.split(b"/"))]
    return sorted(shown, key=lambda path: (not is_picture(path), path.count(b"/"), path))[:MOST]
