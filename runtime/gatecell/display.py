"""Makes text that a model or a tool wrote safe to show to a person."""

import re
import unicodedata

# Unicode calls these printable, yet they draw nothing: fillers, variation selectors, blank braille.
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    r"\U00013441\U00013442\U00016fe4\U0001d159\U000e0100-\U000e01ef]"
)
_UNUSUAL = re.compile(r"[^ -~]+")
_UNUSUAL_IN_LINES = re.compile(r"[^ -~\n\t]+")
_SHORT = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}
_MOST_MARKS = 4
"""A taller stack of accents is no language's, and paints over the lines around it."""
_MARK = "\u0301"
_TALL_STACK = re.compile(f"{_MARK}{{{_MOST_MARKS + 1},}}")


def escape(text: str, *, lines: bool = False) -> str:
    r"""`text` with control, bidirectional and invisible characters written out, like `\u202e`.

    The result is one line, unless `lines` lets newlines and tabs stay. It is plain text: a page
    must still quote it as HTML, and rich must get it as `Text`, never as markup.
    """
    unusual = _UNUSUAL_IN_LINES if lines else _UNUSUAL
    if not (runs := unusual.findall(text)):
        return text
    # Most of the world's text is all unusual, and uses few characters many times over.
    present = set("".join(runs))
    if marks := [c for c in present if unicodedata.category(c) in ("Mn", "Me")]:
        text = _without_stacks(text, marks)
    if hidden := {ord(c): _spell(c) for c in present if not c.isprintable() or _BLANK.match(c)}:
        text = unusual.sub(lambda run: run[0].translate(hidden), text)
    return text


def _without_stacks(text: str, marks: list[str]) -> str:
    outline = text.translate(dict.fromkeys(map(ord, marks), _MARK))
    pieces: list[str] = []
    done = 0
    for stack in _TALL_STACK.finditer(outline):
        excess = stack.start() + _MOST_MARKS
        pieces += text[done:excess], *map(_spell, text[excess : stack.end()])
        done = stack.end()
    return "".join(pieces) + text[done:]


def _spell(character: str) -> str:
    code = ord(character)
    return _SHORT.get(character) or (f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}")
