"""A broker on its own loop, fed from loopback as the relay would feed it.

Its resolver knows only the names that a test gives it, and its dialer connects only to the
test's own mocks: any other dial is written down and fails.
"""

import asyncio
import http.client
import socket
import ssl
import threading
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from gatecell.config.egress import EgressLimits, EgressRule, EgressSettings
from gatecell.config.secrets import Secret
from gatecell.egress.broker import Broker
from gatecell.egress.grants import Allowlist, Grant
from gatecell.egress.refusals import Reason
from gatecell.egress.wire import Wire
from tests.egress.mocks import Mock, MockAuthority

PUBLIC = "93.184.215.14"
"""What the mocks' names resolve to. It is only ever a key in `Rig.places`."""
MARKER = "marker/Secret+7f3a9c1e55d0"


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)


def read_to_end(sock: socket.socket) -> bytes:
    received = b""
    with suppress(ConnectionError, ssl.SSLError):
        while chunk := sock.recv(65536):
            received += chunk
    return received


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def refusal(self) -> str | None:
        return self.headers["Gatecell-Refusal"]


def read_answer(sock: socket.socket, method: str = "GET") -> Answer:
    with http.client.HTTPResponse(sock, method=method) as response:
        response.begin()
        return Answer(response.status, response.headers, response.read())


class Rig:
    def __init__(self, folder: Path, ca: MockAuthority, loop: asyncio.AbstractEventLoop) -> None:
        self.folder, self.loop, self._ca = folder, loop, ca
        self.names: dict[str, list[str]] = {}
        self.places: dict[tuple[str, int], Mock] = {}
        self.looked_up: list[str] = []
        self.dialled: list[tuple[str, int]] = []
        self.own_ports: set[int] = set()
        self.calls: list[Call] = []
        self.broker: Broker | None = None
        self._secrets: dict[str, Secret] = {}
        self._thread = threading.Thread(target=loop.run_forever, daemon=True)
        self._thread.start()

    def place(self, mock: Mock, *names: str, address: str = PUBLIC, port: int = 443) -> None:
        """Makes a mock appear under these names, at this address and port."""
        self.names |= {name: [address] for name in names}
        self.places[address, port] = mock

    def configure(
        self, secrets: dict[str, Any] | None = None, rules: Any = (), **settings: Any
    ) -> None:
        """`rules` are those of other tools."""
        others = map(EgressRule.model_validate, rules)
        self._secrets = {name: Secret.model_validate(s) for name, s in (secrets or {}).items()}
        parsed = EgressSettings.model_validate({"extra_cas": [self._ca.path]} | settings)
        state = self.folder / "state"
        self.broker = Broker(
            parsed, self._secrets, state, self.own_ports, self._resolve, self._dial, others
        )

    def call(self, *rules: Any, arguments: dict[str, Any] | None = None, **limits: Any) -> "Call":
        if not self.broker:
            self.configure()
        allowlist = Allowlist([EgressRule.model_validate(rule) for rule in rules], self._secrets)
        self.calls.append(Call(self, allowlist.build(arguments or {}), EgressLimits(**limits)))
        return self.calls[-1]

    def on_loop(self, work: Coroutine[Any, Any, Any]) -> Any:
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(20)

    def stop(self) -> None:
        async def wind_up() -> None:
            if self.broker:
                self.broker.close()
            await asyncio.sleep(0)
            await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

        for call in self.calls:
            call.end()
            self.loop.call_soon_threadsafe(call.stop_listening)
        self.on_loop(wind_up())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()

    async def _resolve(self, host: str) -> list[str]:
        self.looked_up.append(host)
        if host not in self.names:
            raise socket.gaierror
        return self.names[host]

    async def _dial(self, address: str, port: int) -> Wire:
        self.dialled.append((address, port))
        if (address, port) not in self.places:
            raise ConnectionRefusedError
        return await Wire.dial("127.0.0.1", self.places[address, port].port)


class Call:
    """A session, and the tool's side of it."""

    def __init__(self, rig: Rig, grant: Grant, limits: EgressLimits) -> None:
        self._rig = rig
        self.events: list[dict[str, Any]] = []
        self.before_record: Callable[[], Coroutine[Any, Any, None]] | None = None
        self.serving: set[asyncio.Task[None]] = set()
        self.session = rig.broker.open(grant, limits, self._record)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setblocking(False)
        self.port = self._listener.getsockname()[1]
        rig.loop.call_soon_threadsafe(rig.loop.add_reader, self._listener, self._accept)
        folder = rig.folder / f"cell {len(rig.calls)}"
        folder.mkdir()
        self.env, self.files = self.session.environment(
            f"http://127.0.0.1:{self.port}", str(folder)
        )
        for name, content in self.files.items():
            (folder / name).write_bytes(content)
        self.trust = ssl.create_default_context(cafile=self.env["SSL_CERT_FILE"])
        # The least wary client: only HTTP's own framing can tell it that an answer was cut.
        self.trust.options |= ssl.OP_IGNORE_UNEXPECTED_EOF

    @property
    def reasons(self) -> list[Reason]:
        return [refusal.reason for refusal in self.session.refusals]

    def plain(self) -> socket.socket:
        ours, theirs = socket.socketpair()
        ours.settimeout(10)
        self._rig.loop.call_soon_threadsafe(self._serve, theirs)
        return ours

    def connect(self, endpoint: str = "api.test:443") -> tuple[socket.socket, bytes]:
        """The socket, and the head of the answer to a CONNECT."""
        sock, head = self.plain(), b""
        sock.sendall(f"CONNECT {endpoint} HTTP/1.1\r\nHost: {endpoint}\r\n\r\n".encode())
        while not head.endswith(b"\r\n\r\n") and (byte := sock.recv(1)):
            head += byte
        return sock, head

    def secure(self, host: str = "api.test", name: str | None = None) -> ssl.SSLSocket:
        sock, head = self.connect(f"{host}:443")
        assert head.startswith(b"HTTP/1.1 200"), head
        return self.trust.wrap_socket(sock, server_hostname=name or host)

    def ask(
        self, line: str = "GET /", *headers: str, body: bytes = b"", host: str = "api.test"
    ) -> Answer:
        """One request on a new connection: inside TLS for a path, plain for a full URL."""
        method, target = line.split(" ", 1)
        if not target.startswith("/"):
            host = target.split("/")[2]
        with self.secure(host) if target.startswith("/") else self.plain() as sock:
            sock.sendall(request(line, *headers, body=body, host=host))
            return read_answer(sock, method)

    def everything_for(self, line: str) -> bytes:
        """Every byte that the tool receives for one request."""
        with self.secure() as sock:
            sock.sendall(request(line, "Connection: close"))
            return read_to_end(sock)

    def end(self) -> None:
        async def close() -> None:
            self.session.close()

        self._rig.on_loop(close())

    def stop_listening(self) -> None:
        self._rig.loop.remove_reader(self._listener)
        self._listener.close()

    def _accept(self) -> None:
        sock = self._listener.accept()[0]
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._serve(sock)

    def _serve(self, sock: socket.socket) -> None:
        task = self._rig.loop.create_task(self.session.serve(sock))
        self.serving.add(task)
        task.add_done_callback(self.serving.discard)

    async def _record(self, event: dict[str, Any]) -> None:
        if self.before_record:
            await self.before_record()
        self.events.append(event)


def request(line: str = "GET /", *headers: str, body: bytes = b"", host: str = "api.test") -> bytes:
    length = [f"Content-Length: {len(body)}"] if body else []
    lines = [f"{line} HTTP/1.1", f"Host: {host}", *headers, *length, "", ""]
    return "\r\n".join(lines).encode() + body
