"""Reads one word of a template: finds its placeholders, and the setting of each."""

import json
import re
from collections.abc import Collection
from typing import NamedTuple

from gatecell.config.base import Mistake
from gatecell.gate.argv import settings
from gatecell.gate.argv.settings import Writer

HOLE = "\0"
"""Stands for a placeholder in a word's outline. No argv can hold it."""

_NAME = r"[A-Za-z_][A-Za-z0-9_-]*"
_BRACES = re.compile(rf"\{{\{{({_NAME})\}}\}}|([\\%$]?)\{{({_NAME})\}}")
_URL = re.compile(r"[A-Za-z\0][A-Za-z0-9+.-]*://")
_BARE_URL = re.compile(r"(?:[\w-]+(?:\.[\w-]+)+|localhost)(?::\d+)?[/?]")
_FORM_OPTIONS = ("-d", "--data", "--data-raw", "--data-binary", "--post-data", "--body-data")


class Outline(NamedTuple):
    text: str
    names: tuple[str, ...]


def outline(word: str, declared: Collection[str]) -> Outline:
    if HOLE in word:
        raise Mistake("a command cannot hold a NUL character: remove it")
    names: list[str] = []

    def replace(match: re.Match[str]) -> str:
        doubled, sign, name = match.groups()
        if sign == "\\":
            return match[0][1:]
        if doubled or sign:
            if (name := doubled or name) in declared:
                raise Mistake(
                    f"{match[0]} is unclear, as {name!r} is an argument: write {{{name}}} alone"
                    f" for its value, or \\{{{name}}} for the text itself"
                )
            return match[0]
        if name not in declared:
            raise Mistake(
                f"{match[0]} names no argument of this tool: declare it under parameters,"
                f" or write \\{match[0]} for the text itself"
            )
        names.append(name)
        return HOLE

    return Outline(_BRACES.sub(replace, word), tuple(names))


def url_start(text: str, program: str, option: str) -> int | None:
    """Where the host begins, if a placeholder stands in a URL."""
    if is_json(text):
        return None
    if (scheme := _URL.search(text)) and HOLE in text[scheme.start() :]:
        if HOLE in scheme[0]:
            raise Mistake("a placeholder cannot be a URL's scheme: write the scheme out")
        return scheme.end()
    bare = program in ("curl", "wget") and option not in ("-o", "-O", "-T", "--output")
    return 0 if bare and _BARE_URL.match(text) else None


def is_json(text: str) -> bool:
    body = re.sub(r"^--[\w-]+=", "", text).strip()
    try:
        return body[:1] in ("{", "[") and '"' in body and bool(json.loads(body.replace(HOLE, "0")))
    except ValueError:
        return False


def writers(text: str, program: str, option: str) -> list[Writer]:
    """How each placeholder of a word is written. `option` is the word before it."""
    holes = [index for index, character in enumerate(text) if character == HOLE]
    if is_json(text):
        quotes = (re.sub(r"\\.", "", text[:at]).count('"') for at in holes)
        return [settings.in_json_string if n % 2 else settings.in_json for n in quotes]
    if program in ("curl", "wget") and (writer := _for_request(text, option)):
        return [writer] * len(holes)
    if (start := url_start(text, program, option)) is not None:
        return [_in_url(text, start, at) for at in holes]
    header = option in ("-H", "--header") or re.match(r"(?:--header=|-H)[\w-]+:", text)
    return [settings.in_header if header else settings.plain] * len(holes)


def _for_request(text: str, option: str) -> Writer | None:
    if joined := re.match(r"(--[\w-]+)=|(-[dF])", text):
        option, text = joined[1] or joined[2], text[joined.end() :]
    elif re.fullmatch(r"-[a-zA-Z]+", option):
        option = "-" + option[-1]
    named = "=" in text.partition(HOLE)[0]
    if option in ("--data-urlencode", "--url-query"):
        if not named:
            raise Mistake(f"{option} could read a file that the value names: write name={{value}}")
        return settings.plain
    if option in _FORM_OPTIONS and named:
        return settings.in_form
    if option in ("-A", "-b", "-e", "-X", "--user-agent", "--cookie", "--request"):
        return settings.in_header
    return settings.in_multipart if option in ("-F", "--form") else None


def _in_url(text: str, start: int, at: int) -> Writer:
    authority = re.split(r"[/?#]", text[start:])[0]
    end = start + len(authority)
    if at < start:
        return settings.plain
    if at >= end or "@" in text[at:end]:
        return settings.in_url
    if authority.partition(":")[0] == HOLE and at == start:
        return settings.as_host
    if text[at - 1] != ":" and "." not in text[at:end]:
        raise Mistake("this placeholder could change the URL's host: put a '/' before it")
    return settings.in_host
