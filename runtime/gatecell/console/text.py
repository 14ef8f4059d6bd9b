"""Text that a model or a tool wrote, made fit for a page without ever becoming markup."""

import html
import json
import os
import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from markupsafe import Markup
from pydantic_core import from_json

from gatecell.calls.model_form import starred
from gatecell.display import escape
from gatecell.screening import credentials
from gatecell.units import KIB, format_size

_UNUSUAL = re.compile(r"[^ -~\n\t]+")
_UNUSUAL_IN_A_LINE = re.compile(r"[^ -~]+")
_RIGHT_TO_LEFT = (
    r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]+"
)
_PHRASE = re.compile(f"{_RIGHT_TO_LEFT}(?: {_RIGHT_TO_LEFT})*")
_ALIKE = r"[\u0370-\u058f\u13a0-\u13ff\uff21-\uff5a\U0001d400-\U0001d7ff]"
"""Greek, Cyrillic, Armenian, Cherokee, wide and mathematical letters, which can pass for Latin."""
_AMONG_LATIN = re.compile(f"(?<=[A-Za-z]){_ALIKE}+|(?<!{_ALIKE}){_ALIKE}++(?=[A-Za-z])")
_SHORT, _MOST_NUMBERED = 80, 2000
_OUTPUT_END = 32 * KIB


class Argument(NamedTuple):
    name: str
    text: str
    is_json: bool
    """If not, it is a string as it stands."""

    @property
    def is_long(self) -> bool:
        return "\n" in self.text or len(self.text) > _SHORT

    @property
    def extent(self) -> str:
        """Blank space can make a long value look as if it had ended."""
        lines = self.text.count("\n") + 1
        sizes = f"{lines:,} lines, " * (lines > 1) + f"{len(self.text):,} characters"
        return f"JSON, {sizes}" if self.is_json else sizes


def inert(value: object) -> object:
    """Every value of every template passes here, so none can forget to spell out the unseen."""
    return escape(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def marked(text: str, lines: bool = False) -> Markup:
    r"""Marks what was spelt out, so that a hidden character differs from a typed `\u202e`."""
    quoted = html.escape(text)  # This leaves every unusual character as it is.

    def mark(run: str) -> str:
        shown = escape(run)
        return run if shown == run else f"<mark>{shown}</mark>"

    shown = _respell(_UNUSUAL if lines else _UNUSUAL_IN_A_LINE, mark, quoted)
    if not shown.isascii():
        shown = _AMONG_LATIN.sub(r'<u title="Not Latin">\g<0></u>', shown)
        # A browser would also reverse the digits and punctuation that lie between two of these.
        shown = _PHRASE.sub(r"<bdi>\g<0></bdi>", shown)
    return Markup(shown)


def _respell(runs: re.Pattern[str], spell: Callable[[str], str], text: str) -> str:
    once = cache(spell)
    return runs.sub(lambda run: once(run[0]), text)


def numbered(text: str) -> Markup:
    """Lines that a style sheet can number, unless there are too many for a browser to lay out."""
    shown = marked(text, lines=True)
    if text.count("\n") > _MOST_NUMBERED:
        return shown
    return Markup("".join(f"<span>{line}\n</span>" for line in str(shown).split("\n")))


def arguments(text: str) -> list[Argument]:
    """Short ones come first, so that a long one cannot push them out of view.

    Arguments that the gate refused may be anything; they then come as one, with no name.
    """
    try:
        given = json.loads(text).items()
    except (ValueError, AttributeError, RecursionError):
        return [Argument("", text, False)]
    found = (
        Argument(name, value, False) if type(value) is str else Argument(name, as_json(value), True)
        for name, value in given
    )
    return sorted(found, key=lambda one: one.is_long)


def gist(preview: str) -> Markup:
    """The start of some arguments for a list, without the punctuation of JSON."""
    try:
        given = from_json(preview, allow_partial="trailing-strings").items()
    except (ValueError, AttributeError):
        return marked(preview)
    values = ((name, v if type(v) is str else as_json(v, indented=False)) for name, v in given)
    return marked(" · ".join(f"{name}: {value}" for name, value in values).replace("\n", " ↵ "))


def as_json(value: object, indented: bool = True) -> str:
    text = json.dumps(value, ensure_ascii=False)
    if indented and len(text) > _SHORT:
        text = json.dumps(value, ensure_ascii=False, indent=2)
    return text


def spelt_out(document: str) -> str:
    """JSON that means the same and hides nothing, for where no mark can be drawn."""
    return _respell(_UNUSUAL, lambda run: run if is_plain(run) else json.dumps(run)[1:-1], document)


def is_plain(text: str) -> bool:
    return escape(text, lines=True) == text


def output(data: bytes) -> Markup:
    """Its start and its end, with what looks like a credential starred."""
    data = starred(data, credentials.find("stdout", data)).removesuffix(b"\n")
    if len(data) <= 2 * _OUTPUT_END:
        return marked(data.decode(errors="replace"), lines=True)
    gap = Markup("\n<i>{} not shown</i>\n").format(format_size(len(data) - 2 * _OUTPUT_END))
    ends = (data[:_OUTPUT_END], data[-_OUTPUT_END:])
    return gap.join(marked(end.decode(errors="replace"), lines=True) for end in ends)


FILTERS: dict[str, Callable[..., Any]] = {
    "marked": marked,
    "numbered": numbered,
    "arguments": arguments,
    "gist": gist,
    "as_json": as_json,
    "output": output,
    "path": os.fsdecode,
}
