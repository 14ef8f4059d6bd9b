"""What a cell is asked to run, and how that ended."""

import marshal
import socket
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePath

from gatecell.config.profiles import Limits
from gatecell.guest import layout, wire
from gatecell.outcomes import Limit

FILES = layout.FILES
"""The folder in which a tool finds its job's `files`."""
PROXY_URL = "http://{}:{}".format(*layout.PROXY_ADDRESS)
"""Where a tool reaches its job's `proxy`."""

_MARSHAL_VERSION = 4  # Every Python since 3.4 reads it.


@dataclass(frozen=True)
class Script:
    """Python code, run as by `python script.py`."""

    code: str


@dataclass(frozen=True)
class Command:
    """A program and its arguments. No shell sees them."""

    argv: tuple[str, ...]


@dataclass(frozen=True)
class Shell:
    """A command line of any length, for bash, or for sh in an image without it."""

    command: str


@dataclass(frozen=True)
class Function:
    """A function in `source`, called with the JSON object `arguments` as keywords.

    A `str` result is printed as it is, `None` prints nothing, and anything else is printed as JSON.
    """

    source: str
    filename: str
    name: str
    arguments: str


@dataclass(frozen=True)
class ToolCall:
    """A call to the MCP server that the cell has started, with the JSON object `arguments`."""

    tool: str
    arguments: str
    prefer_structured: bool
    """Whether structured content, if there is any, is all that is wanted."""


@dataclass(frozen=True)
class Server:
    """An MCP server that a cell starts and initialises before its job, which is a `ToolCall`."""

    name: str
    argv: tuple[str, ...]
    env: tuple[tuple[str, str], ...]
    files: tuple[tuple[str, bytes], ...]
    in_workspace: bool
    """Whether that is its working directory."""
    ahead: bool
    """Whether it starts before the workspace arrives."""
    start_timeout: float


Program = Script | Command | Shell | Function | ToolCall
Proxy = Callable[[socket.socket], Awaitable[None]]


@dataclass(frozen=True)
class Job:
    program: Program
    limits: Limits
    """Only `timeout` and `output` are read here; the others were fixed when the cell started."""
    stdin: bytes = b""
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Small files by plain name, written under `FILES` before the tool starts."""
    proxy: Proxy | None = None
    """Runs as a task for each connection to `PROXY_URL`, and owns the non-blocking socket that it
    is given. It is cancelled when the tool ends."""
    returns: int = wire.NOTHING
    """Which of the workspace's changes the cell sends once the tool has ended."""


@dataclass(frozen=True)
class Ending:
    exit_code: int | None
    """128 + N after signal N. None if the tool was stopped, ran out of time or its cell broke."""
    limit: Limit | None
    stdout: bytes
    stderr: bytes
    truncated: bool
    wall_time: float
    cpu_time: float
    peak_memory: int
    throttled: bool
    """The tool spent much of its time at the CPU cap."""
    fault: str | None
    """How the cell broke. It may quote the cell, so it is for the log only."""
    killed: bool = False
    """A signal ended the tool, so it may have left a file half written."""
    pictures: tuple[bytes, ...] = ()
    """What a `ToolCall` returned besides text, unchecked but for their number and size."""
    structured: bytes = b""
    """Its structured content as JSON, unchecked, and cut off if it is too long."""


def encode(job: Job) -> bytes:
    """The job as the guest's worker reads it. Marshal only ever travels in this direction."""
    files = _placed(job.files.items())

    def written(name: str, text: str) -> str:
        files[f"{FILES}/{name}"] = text.encode(errors="surrogatepass")
        return f"{FILES}/{name}"

    program: tuple[object, ...]
    match job.program:
        case Script(code):
            program = ("script", written("script.py", code))
        case Command(argv):
            program = ("command", list(argv))
        case Shell(command):
            program = ("shell", written("script.sh", command))
        case Function(source, filename, name, arguments):
            runner = f"{layout.GUEST}/{layout.PACKAGE}/function.py"
            path = written(PurePath(filename).name, source)
            program = ("function", runner, path, name, written(".arguments", arguments))
        case ToolCall(tool, arguments, prefer_structured):
            # The server has had its variables and files since it started.
            call = ("call", tool, arguments, prefer_structured)
            return marshal.dumps((call, {}, {}), _MARSHAL_VERSION)
    return marshal.dumps((program, dict(job.env), files), _MARSHAL_VERSION)


def encode_start(server: Server) -> bytes:
    folder = layout.WORKSPACE if server.in_workspace else layout.HOME
    program = ("server", list(server.argv), folder)
    return marshal.dumps((program, dict(server.env), _placed(server.files)), _MARSHAL_VERSION)


def _placed(files: Iterable[tuple[str, bytes]]) -> dict[str, bytes]:
    return {f"{FILES}/{name}": content for name, content in files}
