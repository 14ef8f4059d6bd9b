"""gatecell: a gate decides each tool call, and a fresh container runs it.

This is the public surface. Its names load on first use, so that importing gatecell costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gatecell.client.aio import AsyncClient as AsyncClient
    from gatecell.client.blocking import Client as Client
    from gatecell.client.connection import Tls as Tls
    from gatecell.client.embedded import local as local
    from gatecell.client.results import Output as Output
    from gatecell.client.results import Result as Result
    from gatecell.client.results import Tool as Tool
    from gatecell.errors import GatecellError as GatecellError
    from gatecell.outcomes import Limit as Limit
    from gatecell.outcomes import Outcome as Outcome

_HOMES = {
    "AsyncClient": "client.aio",
    "Client": "client.blocking",
    "GatecellError": "errors",
    "Limit": "outcomes",
    "Outcome": "outcomes",
    "Output": "client.results",
    "Result": "client.results",
    "Tls": "client.connection",
    "Tool": "client.results",
    "local": "client.embedded",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'gatecell' has no attribute {name!r}")
    return getattr(import_module(f"gatecell.{_HOMES[name]}"), name)
