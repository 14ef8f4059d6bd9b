"""Finds the Docker engine as the docker CLI does, and connects to it.

`connect` gives a blocking client for the engine's API and `dial` a raw stream for attaching. Both
go through one `Endpoint`, so they cannot disagree on the engine or on how far it is trusted.
"""

import asyncio
import hashlib
import json
import os
import socket
import ssl
import subprocess
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

import docker
import docker.errors
import requests
import requests.adapters
import urllib3
import urllib3.connection

from gatecell import paths
from gatecell.errors import GatecellError, Unavailable

_DEFAULT_HOST = "unix:///var/run/docker.sock"
_POOL_SIZE = 64
_CONNECT_TIMEOUT = 10
_RETRY_AFTER = 2.0


class EngineError(GatecellError):
    """The engine refused a request. `status` is its HTTP status, if the request got that far."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Endpoint:
    """Where an engine listens."""

    url: SplitResult
    source: str
    """The setting that chose it."""
    tls: ssl.SSLContext | None = None

    def __str__(self) -> str:
        return f"{self.url.scheme}://{self.url.netloc}{self.url.path}"

    def open(self) -> socket.socket:
        """A connection to the engine, before any TLS handshake."""
        if self.url.scheme == "ssh":
            return self._through_ssh()
        if self.url.scheme == "tcp":
            port = self.url.port or (2376 if self.tls else 2375)
            sock = socket.create_connection((self.url.hostname, port), _CONNECT_TIMEOUT)
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return sock
        sock = socket.socket(socket.AF_UNIX)
        try:
            sock.connect(self.url.netloc + self.url.path)
        except OSError:
            sock.close()
            raise
        return sock

    def _through_ssh(self) -> socket.socket:
        command = ["ssh", "-T", "-o", f"ConnectTimeout={_CONNECT_TIMEOUT}"]
        command += ["-l", self.url.username] if self.url.username else []
        command += ["-p", str(self.url.port)] if self.url.port else []
        command += ["--", str(self.url.hostname), "docker"]
        command += [f"--host=unix://{self.url.path}"] if self.url.path.strip("/") else []
        ours, theirs = socket.socketpair()
        with ours, theirs:
            # In a session of its own, Ctrl-C does not cut off the calls that are draining.
            ssh = subprocess.Popen(
                [*command, "system", "dial-stdio"],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                start_new_session=True,
            )
            threading.Thread(target=ssh.wait, daemon=True).start()
            return ours.dup()

    def unreachable(self, error: BaseException) -> Unavailable:
        error = _origin(error)
        if self.url.scheme == "ssh":
            fix = "Check that ssh logs in there without a prompt, and that `docker info` works."
        elif isinstance(error, PermissionError):
            fix = "Add this user to the group that owns the socket (docker) and log in again."
        elif isinstance(error, ssl.SSLError):
            fix = "Check the engine's ca.pem, cert.pem and key.pem."
        else:
            fix = "Start Docker (install it if need be), or name another engine in DOCKER_HOST."
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        return Unavailable(
            f"Cannot reach the Docker engine at {self} ({self.source}): {reason}. {fix}",
            _RETRY_AFTER,
        )


def _origin(error: BaseException) -> BaseException:
    """The system's own error, from under the layers of docker-py, requests and urllib3."""
    if isinstance(error, OSError) and not isinstance(error, requests.RequestException):
        return error
    beneath = (*error.args, error.__cause__, error.__context__)
    inner = next((item for item in beneath if isinstance(item, BaseException)), None)
    return _origin(inner) if inner else error


def endpoint() -> Endpoint:
    """The engine named by DOCKER_HOST, or else DOCKER_CONTEXT, or else the current context."""
    return _resolve(
        tuple(item for item in os.environ.items() if item[0].startswith("DOCKER_")), Path.home()
    )


# Remembered, so that `docker context use` cannot move a running server to another engine.
@lru_cache(maxsize=8)
def _resolve(variables: tuple[tuple[str, str], ...], home: Path) -> Endpoint:
    env = dict(variables)
    config = Path(env.get("DOCKER_CONFIG") or home / ".docker")
    try:
        if host := env.get("DOCKER_HOST"):
            return _from_variables(host, "from DOCKER_HOST", env, config)
        name = env.get("DOCKER_CONTEXT") or _current_context(config)
        if name == "default":
            return _from_variables(_DEFAULT_HOST, "the default", env, config)
        return _from_context(name, config)
    except (OSError, ValueError, KeyError) as error:
        raise Unavailable(
            f"Cannot use the Docker settings in DOCKER_* and {config}: {error}", _RETRY_AFTER
        ) from error


def _current_context(config: Path) -> str:
    file = config / "config.json"
    settings = json.loads(file.read_bytes().strip() or "{}") if os.access(file, os.R_OK) else {}
    return settings.get("currentContext") or "default"


def _from_variables(host: str, source: str, env: Mapping[str, str], config: Path) -> Endpoint:
    url = _parse(host)
    verify = bool(env.get("DOCKER_TLS_VERIFY"))
    if url.scheme != "tcp" or not (verify or env.get("DOCKER_TLS")):
        return Endpoint(url, source)
    certificates = Path(env.get("DOCKER_CERT_PATH") or config)
    if verify and not paths.exists(certificates / "ca.pem"):
        raise ValueError(f"DOCKER_TLS_VERIFY is set, but {certificates} holds no ca.pem")
    return Endpoint(url, source, _tls(certificates, verify))


def _from_context(name: str, config: Path) -> Endpoint:
    key = hashlib.sha256(name.encode()).hexdigest()
    meta = config / "contexts" / "meta" / key / "meta.json"
    if not paths.exists(meta):
        raise ValueError(f"there is no context {name!r}; see `docker context ls`")
    settings = json.loads(meta.read_bytes())["Endpoints"]["docker"]
    url = _parse(settings["Host"])
    certificates = config / "contexts" / "tls" / key / "docker"
    verify = not settings.get("SkipTLSVerify")
    secure = url.scheme == "tcp" and (paths.exists(certificates) or not verify)
    return Endpoint(url, f"context {name}", _tls(certificates, verify) if secure else None)


def _parse(host: str) -> SplitResult:
    url = urlsplit(host if "://" in host else f"tcp://{host}")
    if url.password:
        raise ValueError("an engine's address cannot hold a password")
    if url.scheme == "unix":
        return url if url.netloc or url.path else urlsplit(_DEFAULT_HOST)
    if url.scheme not in ("tcp", "ssh") or not url.hostname or url.port == 0:
        raise ValueError(f"{host!r} is not unix://PATH, tcp://HOST:PORT or ssh://USER@HOST")
    return url


def _tls(certificates: Path, verify: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif paths.exists(certificates / "ca.pem"):
        context.load_verify_locations(certificates / "ca.pem")
    else:
        context.load_default_certs()
    if paths.exists(certificates / "cert.pem"):
        context.load_cert_chain(certificates / "cert.pem", certificates / "key.pem")
    return context


class _Connection(urllib3.connection.HTTPConnection):
    def __init__(self, *args: Any, engine: Endpoint, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._engine = engine

    def connect(self) -> None:
        self.sock = self._engine.open()
        self.sock.settimeout(_CONNECT_TIMEOUT if self._engine.tls else self.timeout)
        if tls := self._engine.tls:
            self.sock = tls.wrap_socket(self.sock, server_hostname=self._engine.url.hostname)
            self.sock.settimeout(self.timeout)


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Connection


class _Adapter(requests.adapters.HTTPAdapter):
    """One pool for all requests. docker-py's own keeps one per URL, and so per container."""

    def __init__(self, engine: Endpoint) -> None:
        super().__init__()
        self._pool = _Pool("localhost", maxsize=_POOL_SIZE, engine=engine)

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> _Pool:
        return self._pool

    def request_url(self, request: requests.PreparedRequest, proxies: Any) -> str:
        return request.path_url

    def close(self) -> None:
        self._pool.close()


class _Client(docker.APIClient):
    def __init__(self, engine: Endpoint) -> None:
        self._adapter = _Adapter(engine)
        super().__init__(_DEFAULT_HOST, version="auto")
        # Otherwise each request searches the environment for proxies and reads ~/.netrc.
        self.trust_env = False

    def get_adapter(self, url: str) -> _Adapter:
        return self._adapter

    def close(self) -> None:
        self._adapter.close()


def connect() -> docker.APIClient:
    """A client at the engine's own API version, which threads may share. Its calls block."""
    engine = endpoint()
    try:
        return _Client(engine)
    except docker.errors.DockerException as error:
        raise engine.unreachable(error) from error


@contextmanager
def translated(doing: str) -> Iterator[None]:
    """Turns the client's failures into `EngineError` or `Unavailable`.

    `doing` completes "The Docker engine could not ...".
    """
    try:
        yield
    except docker.errors.APIError as error:
        message = f"The Docker engine could not {doing}: {error.explanation or error}"
        raise EngineError(message, error.status_code) from error
    except docker.errors.DockerException as error:
        raise EngineError(f"The Docker engine could not {doing}: {error}") from error
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise endpoint().unreachable(error) from error


async def dial(limit: int = 2**16) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """A new connection on which to speak HTTP to the engine. `limit` is the reader's buffer."""
    engine = endpoint()
    try:
        if engine.url.scheme == "unix":
            path = engine.url.netloc + engine.url.path
            return await asyncio.open_unix_connection(path, limit=limit)
        return await asyncio.open_connection(
            sock=await asyncio.to_thread(engine.open),
            ssl=engine.tls,
            server_hostname=engine.url.hostname if engine.tls else None,
            limit=limit,
        )
    except OSError as error:
        raise engine.unreachable(error) from error
