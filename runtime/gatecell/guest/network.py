"""The guest's two services on the cell's loopback: names, and the proxy port."""

from __future__ import annotations

import _socket
import os

from . import layout, names, wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .lanes import Lanes
    from .loop import Loop


def serve_names(loop: Loop) -> None:
    sock = _socket.socket(_socket.AF_INET, _socket.SOCK_DGRAM | _socket.SOCK_NONBLOCK)
    sock.bind((b"127.0.0.1", 53))  # As text, the address would load the IDNA codec.
    hostname = os.uname().nodename.lower().encode()

    def reply() -> None:
        try:
            query, sender = sock.recvfrom(512)
            answer = names.answer(query, hostname)
            if answer:
                sock.sendto(answer, sender)
        except OSError:
            return

    loop.add_reader(sock.fileno(), reply)


class Relay:
    """Turns each connection to the proxy port into a lane."""

    def __init__(self, loop: Loop, lanes: Lanes) -> None:
        self._loop = loop
        self._lanes = lanes
        self._listener = _socket.socket(
            _socket.AF_INET, _socket.SOCK_STREAM | _socket.SOCK_NONBLOCK
        )
        host, port = layout.PROXY_ADDRESS
        self._listener.bind((host.encode(), port))
        self._listener.listen(1024)

    def watch(self) -> None:
        """While every lane is taken, connections wait in the listener's backlog."""
        if self._lanes.full:
            self._loop.remove_reader(self._listener.fileno())
        else:
            self._loop.add_reader(self._listener.fileno(), self._accept)

    def _accept(self) -> None:
        try:
            fd, _ = self._listener._accept()  # type: ignore[attr-defined]
        except OSError:
            return
        sock = _socket.socket(_socket.AF_INET, _socket.SOCK_STREAM, 0, fd)
        sock.setblocking(False)
        sock.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        self._lanes.open(wire.PROXY, sock)
