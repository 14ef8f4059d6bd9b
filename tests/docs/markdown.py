"""What the pages hold: fenced blocks, code spans, links and anchors."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

ROOT = Path(__file__).parents[2]
MANUAL = ["README.md", "CONTRIBUTING.md", *sorted(f"docs/{p.name}" for p in ROOT.glob("docs/*.md"))]


class Block(NamedTuple):
    place: str
    text: str


def blocks(page: str) -> list[Block]:
    fences = [token for token in _tokens(page) if token.type in ("fence", "code_block")]
    return [Block(f"{page}:{fence.map[0] + 1}", fence.content) for fence in fences]


def spans(page: str) -> list[str]:
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links(page: str) -> list[str]:
    found = [token for token in _inline(page) if token.type in ("link_open", "image")]
    return [token.attrs.get("href") or token.attrs["src"] for token in found]


def anchors(page: str) -> set[str]:
    tokens = _tokens(page)
    titles = [tokens[at + 1].content for at, one in enumerate(tokens) if one.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def _inline(page: str) -> list[Token]:
    return [child for token in _tokens(page) for child in token.children or ()]


@cache
def _tokens(page: str) -> list[Token]:
    return MarkdownIt().enable("table").parse((ROOT / page).read_text())
