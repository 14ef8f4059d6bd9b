"""Lays out a waiting call for a reviewer.

Only our own labels start at the left edge. Everything else is escaped, indented and wrapped here,
so that neither a line break nor the terminal's own wrapping lets a model write a line of its own.
"""

import json
import time
from collections.abc import Iterator

from gatecell.cli.terminal import fitting
from gatecell.display import escape
from gatecell.units import format_duration
from gatecell.v1.calls_pb2 import Mark
from gatecell.v1.enums import OUTCOME
from gatecell.v1.oversight_pb2 import Approval

_LABEL = 11
_NARROWEST = 30


def describe(approval: Approval, width: int) -> list[str]:
    """The facts come last, so that they are still in view at a prompt after long arguments."""
    recent = [
        f"{OUTCOME.get(call.outcome, 'running')}: {call.tool} {call.preview}"
        for call in approval.recent_calls
    ]
    facts = {
        "Tool": [approval.tool],
        "Runs": [approval.body],
        "Image": [approval.image.removeprefix("sha256:")[:12]],
        "Grant": list(approval.grant) or ["no network, no credentials"],
        "Caller": [approval.caller],
        "Subject": [approval.subject or "-"],
        "Run": [approval.run_id or "-"],
        "Snapshot": [str(approval.snapshot)] * approval.HasField("snapshot"),
        "Files": list(approval.input_files),
        "Tainted by": [_describe_mark(mark) for mark in approval.marks],
        "Reason": [approval.reason],
        "Time left": [time_left(approval)],
    }
    return [
        *_fact("Call", [approval.call_id], width),
        *_fact("Recent", recent or ["-"], width),
        *describe_arguments(approval.arguments, width),
        *(line for label, values in facts.items() for line in _fact(label, values, width)),
    ]


def _describe_mark(mark: Mark) -> str:
    call = f"call {mark.call_id}: " if mark.call_id else ""
    return f"{call}{mark.reason}{mark.excerpt and ': '}{mark.excerpt}"


def describe_arguments(text: str, width: int) -> list[str]:
    lines = []
    for name, value in json.loads(text).items():
        title = name if name.isascii() and name.isidentifier() else _literal(name)
        if isinstance(value, str) and any(sign in value for sign in '\n"\\'):
            lines += [*_wrap("  ", f"{title}:", width), *_block(value, width)]
        else:
            lines += _wrap("  ", f"{title}: {_literal(value)}", width)
    return ["Arguments", *lines] if lines else list(_fact("Arguments", ["none"], width))


def time_left(approval: Approval) -> str:
    return format_duration(max(0, round(approval.expires - time.time())))


def _fact(label: str, values: list[str], width: int) -> Iterator[str]:
    for position, value in enumerate(values):
        yield from _wrap(("" if position else label).ljust(_LABEL), escape(value), width)


def _block(text: str, width: int) -> Iterator[str]:
    """Numbered lines: as written after `|`, and after `!` quoted, if the eye would miss a part."""
    for number, line in enumerate(text.split("\n"), 1):
        body = line.lstrip("\t")
        if escape(body) == body and line == line.rstrip():
            yield from _wrap(f"{number:6} | ", line.expandtabs(), width)
        else:
            yield from _wrap(f"{number:6} ! ", _literal(line), width)


def _literal(value: object) -> str:
    return escape(json.dumps(value, ensure_ascii=False))


def _wrap(margin: str, shown: str, width: int) -> Iterator[str]:
    start, further = 0, "+ ".rjust(max(len(margin), 9))
    while True:
        room = max(width, _NARROWEST) - len(margin) - 1
        piece = fitting(shown[start : start + room], room)
        yield margin + piece
        start, margin = start + len(piece), further
        if start >= len(shown):
            return
