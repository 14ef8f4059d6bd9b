"""Templates, and the style sheets and scripts that they name."""

import asyncio
import hashlib
import time
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from gatecell.console import text, wording

_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_STATIC = {file.name: file.read_bytes() for file in (files(__package__) / "static").iterdir()}


async def render(name: str, status: int = 200, **values: Any) -> Response:
    """In a thread, since a page holds whatever a model sent, and calls must not wait for it."""

    def work() -> str:
        return _templates.get_template(f"{name}.html").render(now=time.time(), **values)

    return HTMLResponse(await asyncio.to_thread(work), status)


async def static(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _STATIC:
        raise HTTPException(404)
    # During an upgrade, a server may be asked for another server's version.
    current = _static_url(name).endswith(f"?{request.url.query}")
    caching = {"Cache-Control": "max-age=31536000, immutable"} if current else {}
    return Response(_STATIC[name], headers=caching, media_type=_MEDIA_TYPES[name.split(".")[-1]])


@cache
def _static_url(name: str) -> str:
    return f"/static/{name}?{hashlib.sha256(_STATIC[name]).hexdigest()[:10]}"


_templates = Environment(
    loader=PackageLoader(str(__package__)),
    autoescape=True,
    finalize=text.inert,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals["static"] = _static_url
_templates.filters |= text.FILTERS | wording.FILTERS
