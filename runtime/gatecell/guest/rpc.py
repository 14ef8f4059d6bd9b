"""JSON-RPC with a wrapped server, a message a line. Nothing that the server writes is believed."""

from __future__ import annotations

import contextlib
import json
import os
import select
import subprocess

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LONGEST_MESSAGE = 16 * 1024 * 1024
_MOST_REQUESTS = 100
_KEPT_OF_LOG = 2048
_PIECE = 64 * 1024
_NO_SUCH_METHOD = {"code": -32601, "message": "This client offers nothing to servers."}


class Breakdown(Exception):
    """No answer will come."""

    def __init__(self, problem: str, signal: int = 0) -> None:
        super().__init__(problem)
        self.signal = signal


class Rejected(Exception):
    """The server answered with an error."""


class Peer:
    """There is no clock here. Whoever holds the cell's stream ends it when time is up."""

    def __init__(self, argv: list[str]) -> None:
        self.log = b""
        """The end of the server's standard error, with the lines that were not messages."""
        (stdin, self._in), (self._out, stdout), (self._err, stderr) = (os.pipe() for _ in range(3))
        self._process = subprocess.Popen(argv, stdin=stdin, stdout=stdout, stderr=stderr)
        for fd in (stdin, stdout, stderr):
            os.close(fd)
        os.set_blocking(self._in, False)
        self._open = [self._out, self._err]
        self._unsent = bytearray()
        self._unread = bytearray()
        self._asked = self._requests = 0

    def tell(self, **message: Any) -> None:
        self._unsent += json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"

    def ask(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        self._asked += 1
        self.tell(id=self._asked, method=method, params=params)
        while True:
            message = self._next_message()
            if "method" in message:
                self._decline(message)
            elif message.get("id") == self._asked:
                break
        if error := message.get("error"):
            raise Rejected(str(error.get("message") if isinstance(error, dict) else error))
        if not isinstance(result := message.get("result"), dict):
            raise Breakdown(f"The server's answer to {method} is not an object.")
        return result

    def _decline(self, request: dict[str, Any]) -> None:
        """Sampling, roots and elicitation would let a server speak to the model or the user."""
        if "id" not in request:
            return
        self._requests += 1
        if self._requests > _MOST_REQUESTS:
            raise Breakdown(f"The server made more than {_MOST_REQUESTS} requests of its own.")
        if request["method"] == "ping":
            self.tell(id=request["id"], result={})
        else:
            self.tell(id=request["id"], error=_NO_SUCH_METHOD)

    def _next_message(self) -> dict[str, Any]:
        while True:
            line = self._next_line()
            with contextlib.suppress(ValueError, RecursionError):
                message = json.loads(line.decode(errors="replace"))
                if isinstance(message, dict) and message.get("jsonrpc") == "2.0":
                    return message
            self._note(line)

    def _next_line(self) -> bytes:
        searched = 0
        while not (end := self._unread.find(b"\n", searched) + 1):
            searched = len(self._unread)
            if searched > _LONGEST_MESSAGE:
                raise Breakdown(f"The server sent a message of over {_LONGEST_MESSAGE >> 20}MiB.")
            if self._out not in self._open:
                raise self._ending()
            self._exchange(None)
        line = bytes(self._unread[:end])
        del self._unread[:end]
        return line

    def _exchange(self, patience: float | None) -> None:
        """Reads while it writes, since a server may fill its output before it takes any input."""
        writers = [self._in] if self._unsent else []
        readable, writable, _ = select.select(self._open, writers, (), patience)
        if writable:
            try:
                del self._unsent[: os.write(self._in, self._unsent[:_PIECE])]
            except BrokenPipeError:
                self._unsent.clear()
        for fd in readable:
            if not (data := os.read(fd, _PIECE)):
                self._open.remove(fd)
            elif fd == self._out:
                self._unread += data
            else:
                self._note(data)

    def _ending(self) -> Breakdown:
        try:
            code = self._process.wait(1)
        except subprocess.TimeoutExpired:
            return Breakdown("The server closed its output without answering.")
        self._exchange(0)
        if code < 0:
            return Breakdown(f"Signal {-code} ended the server before it answered.", -code)
        return Breakdown(f"The server exited with code {code} before it answered.")

    def _note(self, data: bytes) -> None:
        self.log = (self.log + data[-_KEPT_OF_LOG:])[-_KEPT_OF_LOG:]
