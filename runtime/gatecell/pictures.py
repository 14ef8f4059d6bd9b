"""Tells raster pictures by their content, since a model chooses a file's name."""

import re

_FORMATS = {
    "image/png": (rb"\x89PNG\r\n\x1a\n", b"IEND\xaeB`\x82"),
    "image/jpeg": (rb"\xff\xd8\xff", b"\xff\xd9"),
    "image/gif": (rb"GIF8[79]a", b";"),
    "image/webp": (rb"(?s)RIFF....WEBP", b""),
}
MEDIA_TYPES = frozenset(_FORMATS)


def media_type(content: bytes) -> str | None:
    """None unless the content starts and ends as a picture does."""
    for name, (start, end) in _FORMATS.items():
        if re.match(start, content) and content.endswith(end):
            return name
    return None
