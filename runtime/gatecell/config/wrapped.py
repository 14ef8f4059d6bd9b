"""Third-party MCP servers whose tools run in cells, and the name by which a tool picks one."""

from typing import Annotated, NamedTuple

from pydantic import BeforeValidator, Field

from gatecell.config.base import Name, Section
from gatecell.config.quantities import Duration
from gatecell.config.secrets import Variable


def _word(value: object) -> object:
    """In `[head, -n, 5]`, YAML reads the 5 as a number; the operator meant the text."""
    return str(value) if type(value) is int else value


Word = Annotated[str, BeforeValidator(_word)]


class Wrapped(Section):
    command: tuple[Word, ...] = Field(min_length=1)
    """Starts an MCP server that speaks on standard input and output. No shell sees it."""
    profile: Name | None = None
    """May be left out when the file has one profile."""
    env: dict[Variable, Word] = {}
    """Plain settings. A secret goes under `secrets:`, with a `placeholder`."""
    warm: int = Field(default=2, ge=0)
    """Cells that wait for its calls, with the server initialised if it starts ahead."""
    ahead: bool = True
    """False starts the server with each call, once the files and the token are there."""
    start_timeout: Duration = Field(default=60.0, le=120)
    """For starting, initialising and listing tools."""


class Pick(NamedTuple):
    """One tool of a wrapped server, by the name that the server gives it."""

    server: str
    tool: str

    def __str__(self) -> str:
        return f"{self.server}/{self.tool}"


def _read_pick(text: object) -> Pick:
    server, _, tool = str(text).partition("/")
    if not (server and tool):
        raise ValueError(f"write it as server/tool, like time/get_current_time, not {text!r}")
    return Pick(server, tool)


Picked = Annotated[Pick, BeforeValidator(_read_pick, json_schema_input_type=str)]


def pool_of(server: str) -> str:
    """What the pool calls a server's cells. No profile can have this name."""
    return f"wrapped/{server}"
