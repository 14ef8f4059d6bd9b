"""Which of a call's new files are worth returning with its result. Both sides run this code."""

from __future__ import annotations

from .records import LONGEST_PATH

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Sized

MOST = 20
ROOM = 4 * 1024 * 1024 - 64 * 1024
"""For a whole result: a little under what a gRPC client accepts by default."""

_PICTURES = (b".png", b".jpg", b".jpeg", b".gif", b".webp", b".svg")
_MAGIC = {b"\x89PNG\r\n\x1a\n": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif"}
_CACHES = {b"__pycache__", b"node_modules", b"site-packages"}


def is_picture(path: bytes) -> bool:
    return path.lower().endswith(_PICTURES)


def picture_format(content: bytes) -> str | None:
    """Going by the bytes, for content that has no name. SVG is left out, as it can hold code."""
    if content[:4] + content[8:12] == b"RIFFWEBP":
        return "webp"
    return next((name for magic, name in _MAGIC.items() if content.startswith(magic)), None)


def have_room(contents: Collection[Sized]) -> bool:
    return len(contents) <= MOST and sum(map(len, contents)) <= ROOM


def choose(paths: Iterable[bytes]) -> list[bytes]:
    """Pictures first, then what is nearest the top."""
    plain = (path for path in paths if b"/." not in b"/" + path and len(path) <= LONGEST_PATH)
    shown = [path for path in plain if _CACHES.isdisjoint(path.split(b"/"))]
    return sorted(shown, key=lambda path: (not is_picture(path), path.count(b"/"), path))[:MOST]
