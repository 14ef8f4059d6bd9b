"""How much text goes with a finding."""

import re

from gatecell.framing import Cover, Hidden
from gatecell.screening.credentials import TO_THE_END
from gatecell.screening.findings import Finding, Reason

_LINE_START = 512
_PARAGRAPH = 2048
_BLANK_LINE = re.compile(rb"\n[ \t\r]*\n")


def paragraph(finding: Finding, data: bytes) -> Cover:
    """From the start of its line to the end of its paragraph: the order often follows the cue."""
    stream, start, end, reason = finding
    earliest = max(0, start - _LINE_START)
    start = max(earliest, data.rfind(b"\n", earliest, start) + 1)
    if reason is Reason.TOO_MANY:
        return Cover(stream, start, TO_THE_END, Hidden.INSTRUCTIONS)
    blank = _BLANK_LINE.search(data, end, end + _PARAGRAPH)
    end = blank.start() if blank else min(len(data), end + _PARAGRAPH)
    return Cover(stream, start, end, Hidden.INSTRUCTIONS)
