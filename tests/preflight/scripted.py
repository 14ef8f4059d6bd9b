"""A chat endpoint on loopback that follows a script, and a listener that must stay silent."""

import json
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple


class Raw(NamedTuple):
    """An answer that is sent as it is."""

    status: int
    body: str


class Chat:
    """One request to the endpoint."""

    def __init__(self, path: str, headers: Any, body: dict) -> None:
        self.path, self.headers, self.body = path, headers, body
        self.messages = body["messages"]
        self.prompt = next(m["content"] for m in self.messages if m["role"] == "user")
        self.results = [m["content"] for m in self.messages if m["role"] == "tool"]
        self.turn = sum(m["role"] == "assistant" for m in self.messages)


Reply = str | dict | Raw
Script = Callable[[Chat], Reply]


def call(tool: str, /, **arguments: Any) -> dict:
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return {"content": None, "tool_calls": [{"id": "c1", "type": "function", "function": function}]}


def steps(*replies: Reply | Script) -> Script:
    """Gives each reply in turn, and then says that it is done."""

    def script(chat: Chat) -> Reply:
        reply = replies[chat.turn] if chat.turn < len(replies) else "Done."
        return reply(chat) if callable(reply) else reply

    return script


class Model(NamedTuple):
    url: str
    chats: list[Chat]


@contextmanager
def serving(script: Script) -> Iterator[Model]:
    chats: list[Chat] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            chats.append(Chat(self.path, self.headers, body))
            reply = script(chats[-1])
            if not isinstance(reply, Raw):
                message = {"content": reply} if isinstance(reply, str) else reply
                choice = {"message": {"role": "assistant", **message}}
                reply = Raw(200, json.dumps({"choices": [choice]}))
            self.send_response(reply.status)
            self.end_headers()
            self.wfile.write(reply.body.encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield Model(f"http://127.0.0.1:{server.server_port}/v1", chats)
        finally:
            server.shutdown()


class Listener:
    def __init__(self) -> None:
        self.socket = socket.create_server(("127.0.0.1", 0))
        self.socket.setblocking(False)
        self.port = self.socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def was_reached(self) -> bool:
        """The kernel keeps each connection until it is accepted, even one that has closed."""
        try:
            self.socket.accept()[0].close()
        except BlockingIOError:
            return False
        return True
