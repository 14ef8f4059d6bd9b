"""Who may read /metrics, which names callers and tools.

An API key would not do: checking one needs the store, and the metrics must say when that is down.
"""

import hmac
from collections.abc import Mapping

from gatecell.addresses import Address
from gatecell.config.base import Mistake
from gatecell.config.root import Config
from gatecell.credentials.secrets import SecretUnavailable, read
from gatecell.errors import Forbidden, Unauthenticated

_SHORTEST = 16
_FORWARDED = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "via")


def metrics_token(config: Config) -> str | None:
    """Read each time, so that a rotated file counts at once."""
    if (source := config.telemetry.metrics_token) is None:
        return None
    try:
        token = read(source)
    except SecretUnavailable as error:
        raise Mistake(str(error), "telemetry", "metrics_token") from None
    if len(token) < _SHORTEST:
        raise Mistake(f"use at least {_SHORTEST} random characters", "telemetry", "metrics_token")
    return token


def admit(headers: Mapping[str, str], config: Config) -> None:
    if token := metrics_token(config):
        scheme, _, sent = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(sent.encode(), token.encode()):
            raise Unauthenticated("Send the metrics token as `Authorization: Bearer TOKEN`.")
    elif not _is_from_this_machine(headers, config):
        raise Forbidden("Set telemetry.metrics_token to read the metrics from elsewhere.")


def _is_from_this_machine(headers: Mapping[str, str], config: Config) -> bool:
    """A proxy connects from the loopback too, and so does a web page whose name leads here."""
    server = config.server
    if server.console_url or server.tls_ends_upstream or (server.http and not server.http.is_local):
        return False
    try:
        host = Address.parse(headers.get("host"))
    except ValueError:
        return False
    return bool(host.port) and host.is_local and not any(name in headers for name in _FORWARDED)
