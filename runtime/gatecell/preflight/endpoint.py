"""A model behind the Chat Completions API, as OpenAI defined it and most servers copy it."""

import asyncio
import json
import os
from collections.abc import Sequence
from typing import Any

import httpx

from gatecell.addresses import Address
from gatecell.client.results import Tool
from gatecell.errors import GatecellError
from gatecell.units import MIB, format_size

Message = dict[str, Any]

_PAUSES = (1, 4, None)
"""Seconds after each attempt that the server could not serve."""
_BUSY = (408, 429, 500, 502, 503, 504, 529)
_LONGEST_ANSWER = 8 * MIB
_SHOWN_OF_ERROR = 300


class EndpointError(GatecellError):
    """The endpoint gave no usable reply."""


class Endpoint:
    def __init__(self, url: str, model: str, key_variable: str | None) -> None:
        self.model = model
        self._url = _completions(url)
        self._key = _key(key_variable, self._url) if key_variable else None
        headers = {"content-type": "application/json"}
        if self._key:
            headers["authorization"] = f"Bearer {self._key}"
        # A trial's own time limit bounds the wait for a reply.
        timeout = httpx.Timeout(None, connect=10)
        self._http = httpx.AsyncClient(
            headers=headers, timeout=timeout, trust_env=not _is_local(self._url)
        )

    async def reply(self, messages: Sequence[Message], tools: Sequence[Tool]) -> Message:
        functions = [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in tools
        ]
        offered = [{"type": "function", "function": function} for function in functions]
        request = json.dumps({"model": self.model, "messages": messages, "tools": offered})
        for pause in _PAUSES:
            status, body = await self._post(request)
            if status not in _BUSY or pause is None:
                break
            await asyncio.sleep(pause)
        if status != 200:
            raise self._error(f"answered with status {status}", body)
        try:
            return {**json.loads(body)["choices"][0]["message"]}
        except (ValueError, LookupError, TypeError, RecursionError):
            raise self._error("did not answer with a chat completion", body) from None

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _post(self, request: str) -> tuple[int, bytes]:
        body = bytearray()
        try:
            async with self._http.stream("POST", self._url, content=request) as response:
                async for piece in response.aiter_bytes():
                    body += piece
                    if len(body) > _LONGEST_ANSWER:
                        raise self._error(f"sent more than {format_size(_LONGEST_ANSWER)}")
        except httpx.HTTPError as error:
            raise self._error("gave no answer", (str(error) or repr(error)).encode()) from None
        return response.status_code, bytes(body)

    def _error(self, problem: str, body: bytes = b"") -> EndpointError:
        text = " ".join(body.decode(errors="replace").split())
        detail = (text.replace(self._key, "[key]") if self._key else text)[:_SHOWN_OF_ERROR]
        place = self._url.copy_with(query=None, userinfo=b"")
        return EndpointError(f"{place} {problem}" + (f": {detail}" if detail else "."))


def _completions(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host:
            base = url.path.rstrip("/").removesuffix("/chat/completions")
            return url.copy_with(path=f"{base}/chat/completions")
    except httpx.InvalidURL:
        pass
    raise GatecellError("The endpoint must be a URL, like https://models.example.com/v1.")


def _key(variable: str, url: httpx.URL) -> str:
    # The name is not repeated, since a common slip is to give the key itself.
    key = os.environ.get(variable, "").strip()
    if not key:
        raise GatecellError("The variable that --key-env names is not set. Put the key in it.")
    if not (key.isascii() and key.isprintable()):
        raise GatecellError("The variable that --key-env names must hold one line of ASCII.")
    if url.scheme == "http" and not _is_local(url):
        raise GatecellError("The key would travel in clear text. Give an https:// endpoint.")
    return key


def _is_local(url: httpx.URL) -> bool:
    return Address(url.host, 0).is_local
