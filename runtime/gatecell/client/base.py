"""What the blocking and the asynchronous client share."""

import math
import time
from types import SimpleNamespace
from typing import Any

from gatecell.client.connection import Connection, Tls
from gatecell.client.requests import Rpc
from gatecell.errors import Disconnected, GatecellError, RetryLater, TimedOut
from gatecell.v1.console_pb2_grpc import ConsoleStub
from gatecell.v1.oversight_pb2_grpc import OversightStub
from gatecell.v1.runtime_pb2 import GetCallRequest
from gatecell.v1.runtime_pb2_grpc import RuntimeStub

LOOK_AHEAD = 8
"""How many times the capacity `map` starts ahead, so that one slow call does not idle the rest."""
_GRACE = 5.0
_PAUSE = 0.2


class BaseClient:
    def __init__(
        self, address: str | None = None, *, api_key: str | None = None, tls: Tls | None = None
    ) -> None:
        """What is left out comes from GATECELL_ADDRESS, GATECELL_API_KEY and GATECELL_TLS_*."""
        self._connection = Connection(address, api_key, tls)
        self._channel: Any = None
        self._methods = SimpleNamespace()

    @property
    def address(self) -> str:
        return self._connection.address

    @property
    def api_key(self) -> str:
        return self._connection.api_key

    def _connect(self, flavour: Any) -> None:
        self._channel = channel = self._connection.open(flavour)
        self._methods = SimpleNamespace(
            **vars(RuntimeStub(channel)),
            **vars(OversightStub(channel)),
            **vars(ConsoleStub(channel)),
        )

    def _start(self, rpc: Rpc[Any], timeout: float | None) -> Any:
        method = getattr(self._methods, rpc.method)
        return method(rpc.request, metadata=self._connection.metadata, timeout=timeout)


class Patience:
    """Times the attempts at one RPC. Only a patient one has more than one."""

    def __init__(self, rpc: Rpc[Any]) -> None:
        self._rpc = rpc
        self._deadline = time.monotonic() + (rpc.timeout or 0)

    def next_timeout(self) -> float | None:
        request = self._rpc.request
        if not (self._rpc.patient and isinstance(request, GetCallRequest)):
            return self._rpc.timeout
        request.wait = max(0, self._deadline - time.monotonic())
        return None if math.isinf(request.wait) else request.wait + _GRACE

    def pause_after(self, error: GatecellError) -> float:
        """How long to sleep before the next attempt. Raises `error` if there is to be none."""
        passing = isinstance(error, Disconnected | RetryLater | TimedOut)
        if not (self._rpc.patient and passing and time.monotonic() < self._deadline):
            raise error from None
        return _PAUSE
