"""Web servers on loopback that stand in for upstreams, and remember what reached them."""

import importlib.util
import json
import socket
import ssl
import subprocess
import threading
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Self
from urllib.parse import parse_qs

import trustme

NAMES = ("localhost", "127.0.0.1", "api.test", "other.test", "*.example.test")


class MockAuthority:
    """Signs the mocks' certificates. `path` goes into `egress.extra_cas`."""

    def __init__(self, folder: Path) -> None:
        self._ca = trustme.CA()
        self.path = folder / "mock-ca.pem"
        self._ca.cert_pem.write_to_path(self.path)

    def server(self, *names: str) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._ca.issue_cert(*(names or NAMES)).configure_cert(context)
        return context

    def client(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self.path)


@dataclass
class Seen:
    method: str
    target: str
    headers: Message
    connection: int
    body: bytes = b""


class Visit(BaseHTTPRequestHandler):
    """One connection to a mock. A route gets it with `seen` filled in, and answers."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Mock"

    def answer(self, body: bytes = b"", status: int = 200, **headers: str) -> None:
        self._head(status, Content_Length=str(len(body)), **headers)
        if self.command != "HEAD":
            self.wfile.write(body)

    def stream(self, chunks: Iterable[bytes], **headers: str) -> None:
        self._head(200, Transfer_Encoding="chunked", **headers)
        for chunk in filter(None, chunks):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def raw(self, data: bytes) -> None:
        """Sends exactly these bytes and closes."""
        self.wfile.write(data)
        self.close_connection = True

    def body_chunks(self) -> Iterator[bytes]:
        if self.headers["Transfer-Encoding"]:
            while size := int(self.rfile.readline() or b"0", 16):
                yield self.rfile.read(size)
                self.rfile.readline()
            self.rfile.readline()
        left = int(self.headers["Content-Length"] or 0)
        while left and (chunk := self.rfile.read(min(left, 1 << 20))):
            left -= len(chunk)
            yield chunk

    def _head(self, status: int, **headers: str) -> None:
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def _dispatch(self) -> None:
        self.seen = Seen(self.command, self.path, self.headers, self.client_address[1])
        self.server.seen.append(self.seen)
        path = self.path.partition("?")[0]
        if path not in self.server.unread:
            self.seen.body = b"".join(self.body_chunks())
        self.server.routes.get(path, self.server.fallback)(self)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_CONNECT = _dispatch

    def log_message(self, *_: object) -> None:
        pass


Route = Callable[[Visit], None]


class Mock(ThreadingHTTPServer):
    """HTTPS if given a context. A path with no route is answered with `ok`."""

    request_queue_size = 128

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Visit)
        self.port = self.server_address[1]
        self.routes: dict[str, Route] = {}
        self.fallback: Route = lambda visit: visit.answer(b"ok")
        self.unread: set[str] = set()
        """Paths whose route reads the request's body itself, or leaves it."""
        self.seen: list[Seen] = []
        self._tls = tls
        self._gate = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def accepting_nothing(self) -> threading.Lock:
        """While this is held, new connections get no handshake and no answer."""
        return self._gate

    def server_bind(self) -> None:
        self.socket.bind(self.server_address)  # The base class would look up its own name.
        self.server_address = self.socket.getsockname()

    def finish_request(self, request: socket.socket, client_address: tuple[str, int]) -> None:
        with self._gate:
            request.settimeout(30)
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError):
            if self._tls:
                request = self._tls.wrap_socket(request, server_side=True)
            with request:
                Visit(request, client_address, self)


def echo_headers(visit: Visit) -> None:
    visit.answer(json.dumps(dict(visit.headers)).encode(), Content_Type="application/json")


def token_endpoint(expires_in: float = 3600) -> Route:
    """Mints `minted-token-1`, `minted-token-2` and so on for client credentials."""
    numbers = iter(range(1, 10_000))

    def mint(visit: Visit) -> None:
        if parse_qs(visit.seen.body.decode()).get("grant_type") != ["client_credentials"]:
            return visit.answer(status=400)
        token = {"access_token": f"minted-token-{next(numbers)}", "expires_in": expires_in}
        return visit.answer(json.dumps(token).encode())

    return mint


def connect_proxy(to: Mock) -> Route:
    """An upstream proxy that leads to one mock, whatever it is asked for."""

    def pump(source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while chunk := source.recv(65536):
                sink.sendall(chunk)
            sink.shutdown(socket.SHUT_WR)

    def serve(visit: Visit) -> None:
        visit.raw(b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection(("127.0.0.1", to.port), 30) as onward:
            threading.Thread(target=pump, args=(visit.connection, onward), daemon=True).start()
            pump(onward, visit.connection)

    return serve


def host_git_repository(mock: Mock, folder: Path) -> None:
    """Serves `/repo.git`, holding `hello.txt`, over git's smart protocol."""

    def git(*arguments: str, given: bytes = b"") -> bytes:
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
        done = subprocess.run(command, cwd=folder, input=given, capture_output=True, check=True)
        return done.stdout

    folder.mkdir()
    (folder / "hello.txt").write_text("hello from git\n")
    git("init")
    git("add", "hello.txt")
    git("commit", "--no-gpg-sign", "-m", "Say hello")
    service = ("upload-pack", "--stateless-rpc")
    mock.routes["/repo.git/info/refs"] = lambda visit: visit.answer(
        b"001e# service=git-upload-pack\n0000" + git(*service, "--advertise-refs", "."),
        Content_Type="application/x-git-upload-pack-advertisement",
    )
    mock.routes["/repo.git/git-upload-pack"] = lambda visit: visit.answer(
        git(*service, ".", given=visit.seen.body),
        Content_Type="application/x-git-upload-pack-result",
    )


def host_package_index(mock: Mock, folder: Path, bundled: Iterable[str] = ()) -> None:
    """Serves an index at `/simple/` with one wheel, `greeting`, whose `TEXT` is `hello`.

    The wheel also holds this environment's copy of each package in `bundled`.
    """
    wheel = folder / "greeting-1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("greeting.py", "TEXT = 'hello'\n")
        for package in bundled:
            root = Path(importlib.util.find_spec(package).origin).parent
            for file in (*root.rglob("*.py"), *root.rglob("*.pem")):
                archive.write(file, file.relative_to(root.parent))
        for name, text in {
            "METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "RECORD": "",
        }.items():
            archive.writestr(f"greeting-1.0.dist-info/{name}", text)
    page = f'<!DOCTYPE html><a href="{wheel.name}">{wheel.name}</a>'.encode()
    mock.routes["/simple/greeting/"] = lambda visit: visit.answer(page, Content_Type="text/html")
    mock.routes[f"/simple/greeting/{wheel.name}"] = lambda visit: visit.answer(wheel.read_bytes())
