"""Finds text that YAML reads without complaint, but not as its writer meant.

Each of these can switch a rule off unseen, as when `deny: [“secret/**”]` denies nothing.
"""

import re
import unicodedata

from ruamel.yaml import YAML, tokens
from ruamel.yaml.scanner import Scanner

QUOTE = "put text that starts with * or ! in quotes"

_CURLY = "[\u2018-\u201f\u00ab\u00bb]"
_UNSEEN = "[\u00a0\u00ad\u2000-\u200b\u200e\u200f\u202f\u2060\u3000\ufeff]"
_OPENINGS = tokens.FlowMappingStartToken, tokens.FlowSequenceStartToken
_CLOSINGS = tokens.FlowMappingEndToken, tokens.FlowSequenceEndToken
_BEFORE_AN_ENTRY = tokens.FlowEntryToken, *_OPENINGS


class Watchful(Scanner):
    """Looks at each token on its way to the parser, since a second scan would be slow."""

    def __init__(self, text: str, loader: YAML) -> None:
        super().__init__(loader)
        self.found: list[tuple[int, str]] = []
        """Each line, counted from 1, with its problem."""
        self._text, self._in_braces = text, [False]
        self._before: tokens.Token | None = None

    def get_token(self) -> tokens.Token:
        token: tokens.Token = super().get_token()
        if problem := self._problem(token):
            self.found.append((token.start_mark.line + 1, problem))
        self._before = token
        return token

    def _problem(self, token: tokens.Token) -> str | None:
        text, problem = self._text, None
        if isinstance(token, _OPENINGS):
            self._in_braces.append(isinstance(token, tokens.FlowMappingStartToken))
        elif isinstance(token, _CLOSINGS):
            self._in_braces.pop()
        elif isinstance(token, tokens.TagToken) and token.value == (None, "!"):
            # YAML takes the `!` of `when: ! has(args.x)` for a tag, which inverts the rule.
            problem = f"YAML would drop this '!'; {QUOTE}"
        elif isinstance(token, tokens.ScalarToken) and token.plain:
            problem = _pasted(token.value)
            if self._in_braces[-1] and isinstance(self._before, _BEFORE_AN_ENTRY):
                problem = problem or _key_with_no_value(token.value, text, token.start_mark.index)
        elif isinstance(token, tokens.ScalarToken) and token.style in "'\"":
            written = text[token.start_mark.index + 1 : token.end_mark.index - 1]
            problem = _unseen(written[:1] + written[-1:])
        return problem


def behind(lines: list[str], at: int) -> str | None:
    """The likely cause of a syntax error in `lines[at]`."""
    line = "".join(lines[at : at + 1])
    if "\t" in line:
        return "indent with spaces, not tabs"
    if line.startswith("```"):
        return "remove the lines with ```"
    if re.search(r"(?:[:-] +|[\[,] *)[*!]", line):
        return QUOTE
    # YAML often stumbles only on the line after a pasted one, or well below a pasted indent.
    for number, text in enumerate(lines[: at + 1], 1):
        if number < at and not re.match(f" *{_UNSEEN}", text):
            continue
        curly = re.search(rf"(?:^ *|[:-] +|[\[{{,] *)({_CURLY})", text)
        if cause := _pasted(curly[1] if curly else text):
            return f"on line {number}, {cause}"
    return None


def _pasted(value: str) -> str | None:
    if re.match(_CURLY, value):
        return f'YAML does not take {value[0]} for a quote; put the text in straight ones (")'
    return _unseen(value)


def _unseen(text: str) -> str | None:
    """One between two words does no harm, as in `30 s`."""
    if not (found := re.search(rf"(?<!\w){_UNSEEN}|{_UNSEEN}(?!\w)", text)):
        return None
    name, code = unicodedata.name(found[0]).lower(), ord(found[0])
    return f'there is an invisible {name}; retype it, or if it is meant write "\\u{code:04x}"'


def _key_with_no_value(key: str, text: str, start: int) -> str | None:
    if re.fullmatch(r"\d,\d", text[start - 2 : start + 1]):
        return "YAML would end the value at the comma; write numbers like 1000 or 1.5"
    if ":" in key:
        return f"YAML would take all of {key!r} for a key; put a space after the colon"
    return None
