"""The pictures of a result that a model's API will take."""

import base64
import struct
from typing import NamedTuple

from gatecell.client.results import Result
from gatecell.pictures import media_type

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


def _is_picture(claimed: str, content: bytes) -> bool:
    """One picture that an API refuses makes it refuse the whole conversation from then on."""
    if media_type(content) != claimed:
        return False
    sides = struct.unpack(">II", content[16:24].ljust(8)) if claimed == "image/png" else ()
    return all(side <= _LONGEST_SIDE for side in sides)
