"""The settings in which a value can stand inside a word, and how it is written in each."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from gatecell.gate.arguments.text import as_json

Writer = Callable[[Any], str]

_HOST_LABEL = re.compile(r"[A-Za-z0-9][A-Za-z0-9-]*")


class Unfit(ValueError):
    """A value cannot stand where the template puts it. Ends the sentence "Argument 'x' ..."."""


def plain(value: Any) -> str:
    if type(value) is not str:
        return str(value) if type(value) is int else as_json(value)
    if "\0" in value:
        raise Unfit("must not hold a NUL character")
    return value


def in_form(value: Any) -> str:
    return str(value) if type(value) is int else quote(plain(value), safe="")


def in_url(value: Any) -> str:
    if value in ("", ".", ".."):
        raise Unfit("goes into a URL, so it must not be empty, '.' or '..'")
    return in_form(value)


def in_host(value: Any) -> str:
    if not _HOST_LABEL.fullmatch(text := plain(value)):
        raise Unfit("goes into a host name, so it must be letters, digits and '-' only")
    return text


def as_host(value: Any) -> str:
    if not all(map(_HOST_LABEL.fullmatch, (text := plain(value)).split("."))):
        raise Unfit("must be a host name, such as api.example.com")
    return text


def in_header(value: Any) -> str:
    if "\r" in (text := plain(value)) or "\n" in text:
        raise Unfit("goes into a header, so it must be one line")
    return text


def in_multipart(value: Any) -> str:
    if (text := plain(value)).lstrip().startswith(("<", "@", "(")) or re.search(r'[;,"]', text):
        raise Unfit("goes into a form, so it must not start with '<', '@' or '(' or hold ; , or \"")
    return text


def in_json_string(value: Any) -> str:
    return as_json(value if type(value) is str else as_json(value))[1:-1]


def in_json(value: Any) -> str:
    return as_json(value)
