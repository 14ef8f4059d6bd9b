"""The process of a user's personal server. `client.personal` starts it, with its lock held.

It serves for as long as anyone uses it or a call is open, and follows changes to its config.
"""

import asyncio
import os
import sys
import time
from contextlib import suppress
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import structlog
from google.protobuf.json_format import MessageToDict

from gatecell.addresses import Address
from gatecell.calls.service import compile_policy
from gatecell.calls.tool_list import tool_list
from gatecell.client.home import KEYS, LINGER, STARTER, STATUS, USERS, Home, Status, default_config
from gatecell.config.document import ConfigError, Document
from gatecell.credentials import keys
from gatecell.credentials.keys import Principal, Role
from gatecell.errors import GatecellError, Unauthenticated
from gatecell.server.process import Running, run, running
from gatecell.store import calls
from gatecell.store.transaction import Transaction

_log = structlog.get_logger()
_TICK = 0.5
_LONGEST_SOCKET = 100
_ADMIN = Principal("local-admin", Role.ADMIN)


class _Personal:
    def __init__(self, home: Home, config: Path) -> None:
        self._home, self._config = home, config
        self._first_default = default_config()
        self._status = Status(os.getpid(), str(config), version("gatecell"))

    async def serve(self) -> None:
        loaded = self._edition()
        policy = compile_policy(Document(self._config))
        tools = {
            caller: [MessageToDict(tool) for tool in tool_list(policy, caller)]
            for caller in policy.config.callers
        }
        self.publish(callers=list(tools), tools=tools)
        socket = str(self._home.folder / "grpc")
        fits = len(os.fsencode(socket)) <= _LONGEST_SOCKET
        listen = Address(socket, None) if fits else Address("127.0.0.1", 0)
        async with running(
            self._config,
            self._home.folder,
            listen,
            lambda step: self.publish(step=step),
            console=True,
        ) as server:
            await self._open(server)
            try:
                await self._stay(server, loaded)
            finally:
                self._home.remove(STATUS)

    def publish(self, **changes: Any) -> None:
        self._status = replace(self._status, **changes)
        self._home.write(STATUS, asdict(self._status))

    async def _open(self, server: Running) -> None:
        parts, known = server.service.parts, self._home.read(KEYS) or {}
        callers = list(parts.policy.config.callers)

        def issue(tx: Transaction) -> dict[str, Any]:
            earlier = known.get("callers", {})
            return {
                "admin": _key(tx, _ADMIN, known.get("admin", "")),
                "callers": {
                    name: _key(tx, Principal(name, Role.CALLER), earlier.get(name, ""))
                    for name in callers
                },
            }

        self._home.write(KEYS, await parts.store.write(issue))
        self.publish(address=str(server.address), callers=callers, tools={}, step="", error="")

    async def _stay(self, server: Running, loaded: object) -> None:
        needed, seen = time.monotonic(), loaded
        while not self._is_outranked():
            with suppress(TimeoutError):
                await asyncio.wait_for(server.stopping.wait(), _TICK)
                return
            if await server.service.parts.store.read(calls.unended) or not (
                alone := self._home.take(USERS)
            ):
                needed = time.monotonic()
            else:
                with alone:
                    if time.monotonic() - needed > LINGER:
                        # Under the lock, so that nobody joins and then reads the address.
                        self._home.remove(STATUS)
                        return
            # A file that is still being written could be a looser policy than its author means.
            before, seen = seen, self._edition()
            if seen == before != loaded:
                loaded = seen
                await self._reload(server)

    def _is_outranked(self) -> bool:
        """By the user's first config of their own. The next request starts a server with that."""
        return self._config == STARTER == self._first_default != default_config()

    async def _reload(self, server: Running) -> None:
        try:
            await server.service.reload(await asyncio.to_thread(Document, self._config))
            await self._open(server)
        except GatecellError as error:
            _log.error("config not reloaded", cause=str(error))
            self.publish(error=str(error), misconfigured=True)

    def _edition(self) -> object:
        with suppress(OSError):
            found = self._config.stat()
            return found.st_ino, found.st_size, found.st_ctime_ns
        return None


def _key(tx: Transaction, holder: Principal, earlier: str) -> str:
    with suppress(Unauthenticated):
        if keys.authenticate(tx, earlier) == holder:
            return earlier
    return keys.create(tx, holder)


if __name__ == "__main__":
    personal = _Personal(Home(Path(sys.argv[1])), Path(sys.argv[2]))
    try:
        run(personal.serve())
    except GatecellError as failure:
        print(failure, file=sys.stderr)
        personal.publish(
            error=str(failure), misconfigured=isinstance(failure, ConfigError), address=""
        )
