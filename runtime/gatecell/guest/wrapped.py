"""The worker of a wrapped MCP server's cell: starts the server, and later makes its one call."""

from __future__ import annotations

import contextlib
import json
import marshal
import os
import signal
import sys

from . import contents, layout, wire
from .rpc import Breakdown, Peer, Rejected

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_CLIENT = {"name": "gatecell", "version": "1"}
_HANDSHAKE = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": _CLIENT}
# From this revision on there is no handshake, and each request says the same of itself.
_ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": _CLIENT,
}
_MOST_PAGES = 100


def serve(aside_fd: int, argv: list[str], folder: str) -> NoReturn:
    """Frames that are written to `aside_fd` go out on the stream."""
    os.chdir(folder)
    if folder == layout.WORKSPACE:
        _keep_off_import_path(argv)
    try:
        peer = Peer(argv)
    except (OSError, ValueError) as error:
        sys.exit(f"{argv[0]}: {getattr(error, 'strerror', error)}")
    try:
        common = _initialise(peer)
        listing = _list_tools(peer, common)
    except (Breakdown, Rejected) as problem:
        # Of a cell that does not come up, only the end of the last line is reported.
        sys.exit(" ".join(f"{peer.log.decode(errors='replace')} {problem}".split()))
    # A waiting server uses no CPU, and cannot change what it has just listed.
    os.kill(-1, signal.SIGSTOP)
    made_files = bool(os.listdir(layout.WORKSPACE))
    _write(aside_fd, wire.frames(wire.ASIDE, wire.JSON, listing))
    _write(aside_fd, wire.frame(wire.READY, made_files))

    (_, tool, arguments, prefer_structured), _, _ = marshal.loads(sys.stdin.buffer.read())
    os.kill(-1, signal.SIGCONT)
    peer.log = b""
    try:
        result = _call(peer, {"name": tool, "arguments": json.loads(arguments), **common})
    except Breakdown as problem:
        _give_up(peer, problem)
    if not prefer_structured and (structured := result.get("structuredContent")) is not None:
        whole = json.dumps(structured, ensure_ascii=False).encode(errors="replace")
        _write(aside_fd, wire.frames(wire.ASIDE, wire.JSON, whole[: wire.LONGEST_STRUCTURED]))
    text, pictures = contents.render(result, prefer_structured)
    for number, picture in enumerate(pictures, 1):
        _write(aside_fd, wire.frames(wire.ASIDE, number, picture))
    _write(1, text.encode(errors="replace"))
    os._exit(wire.TOOL_ERROR if result.get("isError") else 0)


def _keep_off_import_path(argv: list[str]) -> None:
    """A module in the workspace must not stand in for one of the server's."""
    os.environ["PYTHONSAFEPATH"] = "1"
    # That also takes away a script's own folder, from which it imports its other files.
    scripts = [word for word in argv if word.startswith("/") and word.endswith(".py")]
    if scripts and not (script := os.path.realpath(scripts[0])).startswith(layout.WORKSPACE):
        folders = os.path.dirname(script), os.getenv("PYTHONPATH")
        os.environ["PYTHONPATH"] = ":".join(filter(None, folders))


def _initialise(peer: Peer) -> dict[str, Any]:
    """Returns the parameters that every later request must have."""
    try:
        peer.ask("initialize", _HANDSHAKE)
    except Rejected as refusal:
        try:
            peer.ask("server/discover", {"_meta": _ENVELOPE})
        except Rejected:
            raise refusal from None
        return {"_meta": _ENVELOPE}
    peer.tell(method="notifications/initialized")
    return {}


def _list_tools(peer: Peer, common: dict[str, Any]) -> bytes:
    listing = b""
    params = common
    for _ in range(_MOST_PAGES):
        page = peer.ask("tools/list", params)
        if not isinstance(page.get("tools"), list):
            raise Breakdown("The server's answer to tools/list holds no list of tools.")
        lines = (json.dumps(tool, separators=(",", ":")) + "\n" for tool in page["tools"])
        listing += "".join(lines).encode()
        if len(listing) > wire.LONGEST_LISTING:
            raise Breakdown(f"The server lists over {wire.LONGEST_LISTING >> 20}MiB of tools.")
        if not page.get("nextCursor"):
            return listing
        params = {**common, "cursor": page["nextCursor"]}
    raise Breakdown(f"The server lists more than {_MOST_PAGES} pages of tools.")


def _call(peer: Peer, params: dict[str, Any]) -> dict[str, Any]:
    try:
        result = peer.ask("tools/call", params)
    except Rejected as refusal:
        return {"isError": True, "content": [{"text": str(refusal)}]}
    if result.get("resultType", "complete") != "complete":
        raise Breakdown("The server wants more input, and a wrapped tool gets only its arguments.")
    return result


def _give_up(peer: Peer, problem: Breakdown) -> NoReturn:
    log = peer.log.rstrip() + b"\n" * bool(peer.log.strip())
    _write(2, log + str(problem).encode() + b"\n")
    if problem.signal:
        # The server may have left a file half written, which a death by signal tells.
        with contextlib.suppress(OSError):
            signal.signal(problem.signal, signal.SIG_DFL)
        os.kill(os.getpid(), problem.signal)
    os._exit(wire.NO_ANSWER)


def _write(fd: int, data: bytes) -> None:
    with open(fd, "wb", closefd=False) as pipe:
        pipe.write(data)
