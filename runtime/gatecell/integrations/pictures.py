"""The pictures of a result that a model's API will take."""

import base64
import re
import struct
from typing import NamedTuple

from gatecell.client.results import Result

# A media type goes by the file's name, and one false picture makes an API refuse the whole
# conversation from then on. So only content that starts and ends as it should is passed on.
_FORMATS = {
    "image/png": (rb"\x89PNG\r\n\x1a\n", b"IEND\xaeB`\x82"),
    "image/jpeg": (rb"\xff\xd8\xff", b"\xff\xd9"),
    "image/gif": (rb"GIF8[79]a", b";"),
    "image/webp": (rb"(?s)RIFF....WEBP", b""),
}
_LONGEST_SIDE = 8000


class Picture(NamedTuple):
    media_type: str
    content: bytes

    @property
    def base64(self) -> str:
        return base64.b64encode(self.content).decode()

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


def pictures_of(result: Result) -> list[Picture]:
    # Output that reads like instructions may be withheld, and its pictures must not slip by.
    if result.findings:
        return []
    return [
        Picture(made.media_type, made.content)
        for made in result.artifacts
        if made.content and _is_picture(made.media_type, made.content)
    ]


def _is_picture(media_type: str, content: bytes) -> bool:
    if media_type not in _FORMATS:
        return False
    start, end = _FORMATS[media_type]
    if not (re.match(start, content) and content.endswith(end)):
        return False
    sides = struct.unpack(">II", content[16:24].ljust(8)) if media_type == "image/png" else ()
    return all(side <= _LONGEST_SIDE for side in sides)
