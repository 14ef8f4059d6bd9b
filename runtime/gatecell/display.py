"""Makes text that a model or a tool wrote safe to show to a person."""

import re
import unicodedata

# Unicode calls these printable, yet they draw nothing: fillers, variation selectors, blank braille.
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    r"\U0001d159\U000e0100-\U000e01ef]"
)
_UNUSUAL = re.compile(r"[^ -~]+")
_UNUSUAL_IN_LINES = re.compile(r"[^ -~\n\t]+")
_SHORT = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}
_MOST_MARKS = 4
"""A taller stack of accents is no language's, and paints over the lines around it."""


def escape(text: str, *, lines: bool = False) -> str:
    r"""`text` with control, bidirectional and invisible characters written out, like `\u202e`.

    The result is one line, unless `lines` lets newlines and tabs stay. It is plain text: a page
    must still quote it as HTML, and rich must get it as `Text`, never as markup.
    """
    return (_UNUSUAL_IN_LINES if lines else _UNUSUAL).sub(_escape_run, text)


def _escape_run(run: re.Match[str]) -> str:
    shown, marks = [], 0
    for character in run[0]:
        marks = marks + 1 if unicodedata.category(character) in ("Mn", "Me") else 0
        visible = character.isprintable() and marks <= _MOST_MARKS and not _BLANK.match(character)
        shown.append(character if visible else _spell(character))
    return "".join(shown)


def _spell(character: str) -> str:
    code = ord(character)
    return _SHORT.get(character) or (f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}")
