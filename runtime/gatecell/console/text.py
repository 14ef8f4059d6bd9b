"""Text that a model or a tool wrote, made fit for a page without ever becoming markup."""

import json
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from markupsafe import Markup

from gatecell.calls.model_form import starred
from gatecell.display import escape
from gatecell.screening import credentials
from gatecell.units import KIB, format_size

_UNUSUAL = re.compile(r"([^ -~\n\t]+)")
_UNUSUAL_IN_A_LINE = re.compile(r"([^ -~]+)")
_MOST_NUMBERED = 2000
_OUTPUT_END = 32 * KIB


class Argument(NamedTuple):
    name: str
    text: str
    is_json: bool
    """If not, it is a string as it stands."""


def inert(value: object) -> object:
    """Every value of every template passes here, so none can forget to spell out the unseen."""
    return escape(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def marked(text: str, lines: bool = False) -> Markup:
    r"""Marks what was spelt out, so that a hidden character differs from a typed `\u202e`."""
    pieces: list[str] = (_UNUSUAL if lines else _UNUSUAL_IN_A_LINE).split(text)
    for at in range(1, len(pieces), 2):
        if (shown := escape(pieces[at])) != pieces[at]:
            pieces[at] = Markup("<mark>{}</mark>").format(shown)
    return Markup().join(pieces)


def numbered(text: str) -> Markup:
    """Lines that a style sheet can number, unless there are too many for a browser to lay out."""
    shown = marked(text, lines=True)
    if text.count("\n") > _MOST_NUMBERED:
        return shown
    return Markup().join(Markup("<span>{}\n</span>").format(line) for line in shown.split("\n"))


def arguments(text: str) -> list[Argument]:
    """Arguments that the gate refused may be anything; they then come as one, with no name."""
    try:
        given = json.loads(text).items()
    except (ValueError, AttributeError, RecursionError):
        return [Argument("", text, False)]
    return [
        Argument(name, value, False)
        if isinstance(value, str)
        else Argument(name, as_json(value), True)
        for name, value in given
    ]


def as_json(value: object, indented: bool = True) -> str:
    """Readable JSON, which means the same once unseen characters are spelt out."""
    text = json.dumps(value, ensure_ascii=False)
    if indented and len(text) > 80:
        text = json.dumps(value, ensure_ascii=False, indent=2)
    return _UNUSUAL.sub(lambda run: run[0] if is_plain(run[0]) else json.dumps(run[0])[1:-1], text)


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
    "as_json": as_json,
    "output": output,
    "path": os.fsdecode,
}
