"""Where a client connects, with which key, and how the connection is protected."""

import os
import sys
from typing import Any, NamedTuple

import grpc

from gatecell import pem
from gatecell.addresses import DEFAULT_ADDRESS, Address
from gatecell.errors import BadRequest, GatecellError, Unauthenticated
from gatecell.v1.statuses import from_status

PathText = str | os.PathLike[str]


class Tls(NamedTuple):
    """PEM files: the authority that signed the server's certificate, and a client's own pair."""

    ca: PathText | None = None
    cert: PathText | None = None
    key: PathText | None = None


class Connection:
    """An address on another machine gets TLS, unless it is written with `http://`."""

    def __init__(self, address: str | None, api_key: str | None, tls: Tls | None) -> None:
        env = os.environ.get
        self.address = address or env("GATECELL_ADDRESS") or DEFAULT_ADDRESS
        self.api_key = (api_key or env("GATECELL_API_KEY", "")).strip()
        if not (self.api_key.isascii() and self.api_key.isprintable() and self.api_key):
            raise Unauthenticated(
                "There is no usable API key: pass api_key= or set GATECELL_API_KEY."
                " `gatecell keys create NAME --role caller` makes one."
            )
        self._authorization = (("authorization", f"Bearer {self.api_key}"),)
        try:
            target = Address.parse(self.address.removeprefix("http://").removeprefix("https://"))
        except ValueError as error:
            raise BadRequest(str(error)) from None
        self._target = str(target)
        tls = tls or Tls(*(env(f"GATECELL_TLS_{name}") for name in ("CA", "CERT", "KEY")))
        secure = self.address.startswith("https://") or any(tls) or not target.is_local
        plain = self.address.startswith(("http://", "unix:")) or not secure
        self._credentials = None if plain else _credentials(tls)
        self._options = (
            ("grpc.max_receive_message_length", -1),
            ("grpc.enable_http_proxy", int(not target.is_local)),
            # Pings keep a connection through NATs and proxies while a call waits for a person.
            ("grpc.keepalive_time_ms", 30_000),
            ("grpc.http2.max_pings_without_data", 0),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
            # Otherwise a new client inherits the back-off of an older one to the same address.
            ("grpc.use_local_subchannel_pool", 1),
        )

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        """For an RPC that starts now."""
        return self._authorization + _trace_context()

    def open(self, flavour: Any) -> Any:
        """A channel of `grpc` or of `grpc.aio`."""
        if self._credentials:
            return flavour.secure_channel(self._target, self._credentials, self._options)
        return flavour.insecure_channel(self._target, self._options)

    def translate(self, error: Any) -> GatecellError:
        trailers = dict(tuple(error.trailing_metadata() or ()))
        return from_status(error.code(), error.details() or "", trailers, self.address)


def _trace_context() -> tuple[tuple[str, str], ...]:
    """The current span as W3C headers. A program that has not imported OpenTelemetry has none."""
    current = getattr(sys.modules.get("opentelemetry.trace"), "get_current_span", None)
    if current is None or not (span := current().get_span_context()).is_valid:
        return ()
    parent = "traceparent", f"00-{span.trace_id:032x}-{span.span_id:016x}-{span.trace_flags:02x}"
    return (parent, ("tracestate", span.trace_state.to_header())) if span.trace_state else (parent,)


def _credentials(tls: Tls) -> grpc.ChannelCredentials:
    try:
        ca, cert, key = (pem.read(file) if file else None for file in tls)
    except OSError as error:
        raise BadRequest(f"{error.filename} cannot be read: {error.strerror}.") from None
    if (cert is None) != (key is None):
        raise BadRequest("A client certificate needs both its cert and its key.")
    return grpc.ssl_channel_credentials(ca, key, cert)
