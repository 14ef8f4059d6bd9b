"""One spelling for each piece of a URL, so that comparing pieces is comparing strings."""

import re
from collections.abc import Callable, Mapping
from urllib.parse import quote, unquote_to_bytes

from gatecell.config.tokens import PLACEHOLDER
from gatecell.errors import GatecellError

_DOTS = re.compile(rb"(?:^|[/\\]) *\.\.?[ +]*(?:$|[/\\;?#])|[\x00-\x1f]")
_DECODINGS = 4


class UnusableArgument(GatecellError):
    """An argument cannot stand in a URL or a scope. The model can mend that."""

    def __init__(self, argument: str, problem: str) -> None:
        super().__init__(f"The argument {argument!r} {problem}.")
        self.argument = argument


def spell(name: str, value: object) -> str:
    """An argument as it stands in a URL: percent-encoded as one segment."""
    if not isinstance(value, str | int | float):
        raise UnusableArgument(name, "must be text, a number or a boolean")
    try:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if text in ("", ".", ".."):
            raise UnusableArgument(name, "may not be empty, '.' or '..'")
        return quote(text, safe="")
    except ValueError:
        raise UnusableArgument(name, "cannot be written as UTF-8 text") from None


def spell_segment(raw: str) -> str:
    """A bare `;` stays apart from `%3B`, since some servers end the segment there."""
    return ";".join(quote(unquote_to_bytes(part), safe="") for part in raw.split(";"))


def spell_parameter(raw: str) -> str:
    return quote(unquote_to_bytes(raw.replace("+", " ")), safe="")


def may_climb(path: str) -> bool:
    """Whether a server could read a dot segment or an early end into this, however it decodes."""
    text = path.encode()
    for _ in range(_DECODINGS):
        if _DOTS.search(text):
            return True
        if text == (text := unquote_to_bytes(text)):
            return False
    return True


class Template:
    """Text with `{argument}` placeholders."""

    def __init__(self, text: str, spell_literal: Callable[[str], str] = str) -> None:
        first, *rest = PLACEHOLDER.split(text)
        self._first = spell_literal(first)
        self._rest = tuple(zip(rest[::2], map(spell_literal, rest[1::2]), strict=True))

    def fill(self, arguments: Mapping[str, object], in_path: bool = False) -> str | None:
        """None if an argument was left out."""
        text = self._first
        for name, literal in self._rest:
            if (value := arguments.get(name)) is None:
                return None
            spelled = spell(name, value)
            if in_path and may_climb(spelled):
                raise UnusableArgument(name, "may not hold a dot segment or a control character")
            text += spelled + literal
        return text
