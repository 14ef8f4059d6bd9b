"""Arguments as JSON text: read so that no other parser could read them differently, and written."""

import json
import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

from gatecell.gate.arguments.wording import invalid, quoted
from gatecell.units import MIB, format_size

MAX_BYTES = 4 * MIB
MAX_DEPTH = 32
MAX_VALUES = 100_000
MAX_ARGUMENT_VALUES = 20_000
"""Fewer, since each is normalised while other calls wait."""
MAX_DIGITS = 100

_AS_SQUARE = bytes.maketrans(b"{}", b"[]")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_LONE_SURROGATE = "The arguments hold a lone surrogate, which is not a Unicode character."


def parse(text: str) -> dict[str, Any]:
    """The object in `text`. Empty text is no arguments, and an object encoded twice is decoded."""
    if len(text) <= MAX_BYTES and (not text or text.isspace()):
        return {}
    value = decode(text, most=MAX_ARGUMENT_VALUES)
    if type(value) is str and value.lstrip().startswith("{"):
        value = decode(value, most=MAX_ARGUMENT_VALUES)
    if type(value) is not dict:
        raise invalid('The arguments must be a JSON object, such as {"name": "value"}.')
    return value


def canonical(arguments: Mapping[str, Any]) -> str:
    """Compact JSON, with the arguments sorted by name.

    Keys inside a value keep their order, which can matter to a tool, as in a sort specification.
    """
    return as_json(dict(sorted(arguments.items())))


def decode(text: str, depth: int = MAX_DEPTH, most: int = MAX_VALUES) -> Any:
    """Any JSON value that is nested no deeper than `depth`, and holds at `most` so many values."""
    try:
        if len(text) > MAX_BYTES or len(data := text.encode()) > MAX_BYTES:
            raise invalid(f"The arguments are larger than the limit of {format_size(MAX_BYTES)}.")
        opened = data.count(b"[") + data.count(b"{")
        if opened > depth or (len(data) > most and opened + data.count(b",") > most):
            _check_structure(data, depth, most)
        value = _decode(text)
        if "\\ud" in text or "\\uD" in text:
            as_json(value).encode()
    except UnicodeEncodeError:
        raise invalid(_LONE_SURROGATE) from None
    except json.JSONDecodeError as error:
        raise invalid(_syntax_fault(error)) from None
    return value


def _check_structure(data: bytes, depth: int, most: int) -> None:
    """Measures the text outside its strings, before any value is built from it."""
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    # Each value has at most four quotes, with its key.
    pieces = unescaped.split(b'"', 4 * most + 1)
    bare = b"".join(pieces[::2])
    brackets = bare.translate(_AS_SQUARE, _NOT_BRACKETS)
    too_deep = b"[" * (depth + 1)
    if too_deep not in brackets:
        if len(pieces) > 4 * most + 1 or bare.count(b",") + brackets.count(b"[") > most:
            raise invalid(f"The arguments hold more than the limit of {most:,} values.")
        for _ in range(depth):
            brackets = brackets.replace(b"[]", b"")
        if b"[]" not in brackets and too_deep not in brackets:  # What is left was never closed.
            return
    raise invalid(f"The arguments are nested deeper than {MAX_DEPTH} levels.")


def _syntax_fault(error: json.JSONDecodeError) -> str:
    if error.msg.startswith("Unterminated") or error.pos >= len(error.doc.rstrip()):
        return "The arguments are cut off: the JSON ends before it is complete. Send all of it."
    cause = error.msg.removesuffix(" at")
    return f"The arguments are not valid JSON: {cause} at line {error.lineno} column {error.colno}."


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise invalid(f"The arguments hold a duplicate key, {quoted(key)}. Give each key once.")
    return members


def _integer(text: str) -> int:
    if len(text) > MAX_DIGITS and len(text.lstrip("-")) > MAX_DIGITS:
        raise invalid(f"The arguments hold an integer of more than {MAX_DIGITS} digits.")
    return int(text)


def _float(text: str) -> float:
    number = float(text)
    if math.isinf(number):
        raise invalid("The arguments hold a number that is too large to be finite.")
    return number


def _constant(name: str) -> None:
    raise invalid(f"The arguments hold {name}, which is not JSON. Send a finite number.")


_decode = json.JSONDecoder(
    object_pairs_hook=_object, parse_int=_integer, parse_float=_float, parse_constant=_constant
).decode
as_json = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":")
).encode
