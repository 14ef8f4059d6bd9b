"""Finding and reaching the engine. Remote engines are played by a server that each test starts."""

import asyncio
import hashlib
import json
import os
import socket
import socketserver
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler

import pytest
import trustme
import uvloop

from gatecell.cells import engine
from gatecell.errors import Unavailable


class Answers(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def setup(self):
        super().setup()
        self.server.connections += 1

    def do_GET(self):
        if "/hang-up/" in self.path:
            self.close_connection = True
            return
        body = json.dumps({"ApiVersion": "1.47", "Path": self.path}).encode()
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))

    def log_message(self, *args):
        pass


@pytest.fixture
def config(tmp_path, monkeypatch):
    """An empty Docker configuration, with the default context pointing nowhere."""
    for name in [name for name in os.environ if name.startswith("DOCKER_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setattr(engine, "_DEFAULT_HOST", f"unix://{tmp_path}/default.sock")
    return tmp_path


@pytest.fixture
def serve(config):
    with ExitStack() as stack:

        def start(certificates=None, path=None):
            if path:
                server = socketserver.ThreadingUnixStreamServer(str(path), Answers)
            else:
                server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Answers)
            server.connections, server.daemon_threads = 0, True
            if certificates:
                tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                tls.load_cert_chain(certificates / "cert.pem", certificates / "key.pem")
                tls.load_verify_locations(certificates / "ca.pem")
                tls.verify_mode = ssl.CERT_REQUIRED
                server.socket = tls.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.enter_context(server)
            stack.callback(server.shutdown)
            server.url = f"unix://{path}" if path else f"tcp://localhost:{server.server_address[1]}"
            return server

        yield start


def write_certificates(folder):
    """A new authority, and one certificate from it that serves both ends."""
    authority = trustme.CA()
    issued = authority.issue_cert("localhost")
    folder.mkdir(parents=True)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    issued.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    issued.private_key_pem.write_to_path(folder / "key.pem")
    return folder


def context_folder(config, kind, name):
    return config / "contexts" / kind / hashlib.sha256(name.encode()).hexdigest()


def write_context(config, name, host):
    folder = context_folder(config, "meta", name)
    folder.mkdir(parents=True)
    (folder / "meta.json").write_text(json.dumps({"Endpoints": {"docker": {"Host": host}}}))


async def ping():
    reader, writer = await engine.dial()
    writer.write(b"GET /_ping HTTP/1.1\r\nHost: engine\r\n\r\n")
    status = await reader.readline()
    writer.close()
    return status


def assert_reached():
    with engine.connect() as api:
        assert api.version()["Path"] == "/v1.47/version"
    for run in (asyncio.run, uvloop.run):
        assert run(ping()) == b"HTTP/1.1 200 OK\r\n"


def test_the_real_engine_answers_the_client_and_the_stream():
    with engine.connect() as api, ThreadPoolExecutor(8) as threads:
        assert all(threads.map(lambda _: api.ping(), range(32)))
    assert uvloop.run(ping()) == b"HTTP/1.1 200 OK\r\n"


def test_a_refusal_keeps_the_engines_words_and_status():
    with (
        engine.connect() as api,
        pytest.raises(engine.EngineError, match=r"could not look: No such container") as refusal,
        engine.translated("look"),
    ):
        api.inspect_container("gatecell-test-absent")
    assert refusal.value.status == 404


def test_docker_host_beats_docker_context_which_beats_the_current_context(config, monkeypatch):
    for name in ("current", "named"):
        write_context(config, name, f"unix://{config}/{name}.sock")
    (config / "config.json").write_text('{"currentContext": "current"}')
    assert engine.endpoint().url.path == f"{config}/current.sock"
    monkeypatch.setenv("DOCKER_CONTEXT", "named")
    assert engine.endpoint().url.path == f"{config}/named.sock"
    monkeypatch.setenv("DOCKER_HOST", f"unix://{config}/host.sock")
    assert engine.endpoint().url.path == f"{config}/host.sock"


def test_a_context_whose_certificates_are_out_of_reach_is_not_used_without_tls(config, monkeypatch):
    write_context(config, "remote", "tcp://localhost:1")
    (config / "contexts" / "tls").symlink_to("tls")  # Unlike a mode, a loop stops root too.
    monkeypatch.setenv("DOCKER_CONTEXT", "remote")
    with pytest.raises(Unavailable, match="symbolic links"):
        engine.endpoint()


def test_switching_context_does_not_move_a_running_process(config):
    before = engine.endpoint()
    write_context(config, "other", f"unix://{config}/other.sock")
    (config / "config.json").write_text('{"currentContext": "other"}')
    assert engine.endpoint() == before


@pytest.mark.parametrize(
    ("variables", "problem"),
    [
        ({"DOCKER_CONTEXT": "gone"}, "there is no context 'gone'"),
        ({"DOCKER_HOST": "ftp://localhost"}, "is not unix://PATH"),
        ({"DOCKER_HOST": "tcp://localhost:port"}, "Port could not be cast"),
        ({"DOCKER_HOST": "ssh://me:secret@localhost"}, "cannot hold a password"),
        ({"DOCKER_HOST": "tcp://localhost:1", "DOCKER_TLS_VERIFY": "1"}, "holds no ca.pem"),
    ],
)
def test_bad_settings_are_named_and_never_replaced_by_the_default(
    config, monkeypatch, variables, problem
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(Unavailable, match=problem):
        engine.endpoint()


def test_an_engine_is_reached_over_tcp_whatever_the_proxy_settings(serve, monkeypatch):
    proxy = serve()
    monkeypatch.setenv("DOCKER_HOST", serve().url)
    monkeypatch.setenv("ALL_PROXY", proxy.url.replace("tcp", "http"))
    assert_reached()
    assert proxy.connections == 0


def test_an_engine_is_reached_over_mutual_tls(config, serve, monkeypatch):
    certificates = write_certificates(config / "certificates")
    monkeypatch.setenv("DOCKER_HOST", serve(certificates).url)
    monkeypatch.setenv("DOCKER_TLS_VERIFY", "1")
    monkeypatch.setenv("DOCKER_CERT_PATH", str(certificates))
    assert_reached()


def test_a_context_brings_its_own_certificates(config, serve, monkeypatch):
    certificates = write_certificates(context_folder(config, "tls", "far") / "docker")
    write_context(config, "far", serve(certificates).url)
    monkeypatch.setenv("DOCKER_CONTEXT", "far")
    assert_reached()


def test_an_engine_with_a_strangers_certificate_is_refused(config, serve, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", serve(write_certificates(config / "theirs")).url)
    monkeypatch.setenv("DOCKER_TLS_VERIFY", "1")
    monkeypatch.setenv("DOCKER_CERT_PATH", str(write_certificates(config / "ours")))
    for reach in (engine.connect, lambda: uvloop.run(ping())):
        with pytest.raises(Unavailable, match=r"certificate verify failed.*ca\.pem"):
            reach()


def test_an_engine_is_reached_over_ssh(config, serve, monkeypatch):
    serve(path=config / "far.sock")
    ssh = config / "ssh"
    ssh.write_text(
        f'#!/bin/sh\necho "$@" >{config}/asked\n'
        'while [ "$1" != -- ]; do shift; done\nshift 2\nDOCKER_HOST= exec "$@"\n'
    )
    ssh.chmod(0o755)
    monkeypatch.setenv("PATH", str(config), prepend=os.pathsep)
    monkeypatch.setenv("DOCKER_HOST", f"ssh://me@example.com:2222{config}/far.sock")
    assert_reached()
    assert "-l me -p 2222 -- example.com docker" in (config / "asked").read_text()


def test_requests_about_different_containers_share_a_connection(config, serve):
    server = serve(path=config / "default.sock")
    with engine.connect() as api:
        for number in range(20):
            api.inspect_container(f"cell-{number}")
    assert server.connections == 1


def test_an_engine_that_is_down_is_named_with_the_fix(config):
    expected = rf"{config}/default.sock \(the default\): No such file.*Start Docker"
    for reach in (engine.connect, lambda: uvloop.run(ping())):
        with pytest.raises(Unavailable, match=expected):
            reach()


def test_a_socket_that_is_not_ours_to_open_is_named_with_the_fix(config, monkeypatch):
    # The tests may run as root, whom no file mode stops.
    def refuse(self, address):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    with pytest.raises(Unavailable, match=r"Permission denied\. Add this user to the group"):
        engine.connect()


def test_a_client_works_again_after_the_engine_hung_up(config, serve):
    serve(path=config / "default.sock")
    with engine.connect() as api:
        with pytest.raises(Unavailable, match="Cannot reach"), engine.translated("look"):
            api.inspect_container("hang-up")
        assert api.version()["ApiVersion"] == "1.47"
