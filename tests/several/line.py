"""A line between a server and its database, which can break at the worst moment."""

import socket
import threading
from contextlib import suppress
from typing import Self


class Line:
    def __init__(self, host: str, port: int) -> None:
        self._database = host, port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.sent: list[bytes] = []
        self.break_after: tuple[bytes, ...] | None = None
        """The next message with all of these is delivered, and its answer is lost."""

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while server := self._listener.accept()[0]:
                threading.Thread(target=self._carry, args=[server], daemon=True).start()

    def _carry(self, server: socket.socket) -> None:
        with suppress(OSError), server, socket.create_connection(self._database) as database:
            threading.Thread(target=_answer, args=[database, server], daemon=True).start()
            while message := server.recv(1 << 20):
                self.sent.append(message)
                if (words := self.break_after) and all(word in message for word in words):
                    self.break_after = None
                    server.shutdown(socket.SHUT_RDWR)
                database.sendall(message)
            database.shutdown(socket.SHUT_RDWR)


def _answer(database: socket.socket, server: socket.socket) -> None:
    with suppress(OSError):
        while answer := database.recv(1 << 20):
            server.sendall(answer)
        server.shutdown(socket.SHUT_RDWR)
