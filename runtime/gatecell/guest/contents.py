"""From the result of an MCP tool to what a call returns: text, and pictures."""

from __future__ import annotations

import binascii
import contextlib
import json

from . import artifacts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def render(result: dict[str, Any], prefer_structured: bool) -> tuple[str, list[bytes]]:
    structured = result.get("structuredContent")
    if prefer_structured and structured is not None:
        return _as_json(structured), []
    texts: list[str] = []
    pictures: list[bytes] = []
    blocks = result.get("content")
    for block in map(_members, blocks if isinstance(blocks, list) else ()):
        inner = _members(block["resource"]) if "resource" in block else block
        if isinstance(inner.get("text"), str):
            texts.append(inner["text"])
        elif block.get("type") == "resource_link":
            texts.append(f"[link: {block.get('uri')}]")
        elif not (picture := _picture(inner.get("data") or inner.get("blob"))):
            texts.append("[left out: content that is neither text nor a PNG, JPEG, GIF or WebP]")
        elif artifacts.have_room([*pictures, picture]):
            pictures.append(picture)
            texts.append(f"[picture {len(pictures)}]")
        else:
            texts.append("[left out: a picture for which the result has no room]")
    if structured is not None and not _is_repeated(structured, texts, blocks):
        texts.append(_as_json(structured))
    return "\n".join(texts), pictures


def _members(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _picture(data: Any) -> bytes | None:
    with contextlib.suppress(ValueError, TypeError):
        content = binascii.a2b_base64(data)
        if artifacts.picture_format(content):
            return content
    return None


def _is_repeated(structured: Any, texts: list[str], blocks: Any) -> bool:
    """Servers give the same value as text too. SDKs put what is no object under a lone key."""
    values = list(map(_parsed, texts))
    if structured in values:
        return True
    if not texts or len(_members(structured)) != 1:
        return False
    (inner,) = structured.values()
    return inner in (blocks, texts, values, *texts, *values)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
