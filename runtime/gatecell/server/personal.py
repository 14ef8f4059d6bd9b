"""The process of a user's personal server. `client.personal` starts it, with its lock held.

It serves for as long as anyone uses it or a call is open, and follows changes to its config.
"""

import asyncio
import os
import sys
import time
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import structlog
from google.protobuf.json_format import MessageToDict

from gatecell.addresses import Address
from gatecell.calls.service import compile_policy
from gatecell.calls.tool_list import tool_list
from gatecell.client.home import KEYS, STATUS, USERS, Home, Status
from gatecell.config.document import Document
from gatecell.credentials import keys
from gatecell.credentials.keys import Principal, Role
from gatecell.errors import GatecellError, Unauthenticated
from gatecell.server.process import Running, run, running
from gatecell.store import calls
from gatecell.store.transaction import Transaction

_log = structlog.get_logger()
_TICK = 0.5
_LINGER = 5.0
"""Long enough for a client that restarts to find its warm cells."""
_LONGEST_SOCKET = 100
_ADMIN = Principal("local-admin", Role.ADMIN)


class _Personal:
    def __init__(self, home: Home, config: Path) -> None:
        self._home, self._config = home, config
        self._status = Status(os.getpid(), str(config))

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
        while time.monotonic() - needed < _LINGER:
            with suppress(TimeoutError):
                await asyncio.wait_for(server.stopping.wait(), _TICK)
                return
            if await self._is_needed(server):
                needed = time.monotonic()
            # A file that is still being written could be a looser policy than its author means.
            before, seen = seen, self._edition()
            if seen == before != loaded:
                loaded = seen
                await self._reload(server)

    async def _is_needed(self, server: Running) -> bool:
        if not (lock := self._home.take(USERS)):
            return True
        lock.close()
        return bool(await server.service.parts.store.read(calls.unended))

    async def _reload(self, server: Running) -> None:
        try:
            await server.service.reload(await asyncio.to_thread(Document, self._config))
            await self._open(server)
        except GatecellError as error:
            _log.error("config not reloaded", cause=str(error))
            self.publish(error=str(error))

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
        personal.publish(error=str(failure), address="")
