"""The gatecell server behind a door: one that the user named, or their personal one."""

import asyncio
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import IO, Protocol

from gatecell.client import personal
from gatecell.client.aio import AsyncClient
from gatecell.client.home import ALIVE, KEYS, LINGER, Home, Status, default_config
from gatecell.client.results import Tool
from gatecell.errors import GatecellError
from gatecell.v1 import runtime_pb2

Tell = Callable[[str], None]
VERSION = version("gatecell")
_PATIENCE = LINGER + 3
_SEE_LOG = "gatecell is not set up right. Ask the user to read this MCP server's log."


class Reach(Protocol):
    async def client(self, tell: Tell) -> AsyncClient:
        """Waits until the server can take a call, and tells what it waits for."""

    async def tools(self) -> list[Tool]: ...

    async def tools_if_up(self) -> list[Tool] | None:
        """Starts nothing."""

    async def sign_in_link(self, call_id: str = "") -> str | None:
        """For the person, if this door is theirs alone."""

    async def close(self) -> None: ...


class Named:
    def __init__(self, client: AsyncClient) -> None:
        self._client = client

    async def client(self, tell: Tell) -> AsyncClient:
        return self._client

    async def tools(self) -> list[Tool]:
        return await self._client.list_tools()

    tools_if_up = tools

    async def sign_in_link(self, call_id: str = "") -> None:
        return None

    async def close(self) -> None:
        await self._client.close()


class _Misconfigured(GatecellError):
    """For the person. It may name or quote the config, which no model should see."""


class Personal:
    """A server that has died is started again by the next request."""

    def __init__(self, home: Home, config: Path | None, caller: str | None, say: Tell) -> None:
        """`say` reaches the person."""
        self._home, self._config, self._caller, self._say = home, config, caller, say
        self._presence: IO[str] | None = None
        self._joined: tuple[int, AsyncClient] | None = None
        """The process that served last, with a client of it."""

    async def client(self, tell: Tell) -> AsyncClient:
        try:
            return self._client_of(await self._until(lambda status: status.address, tell))
        except _Misconfigured as fault:
            self._say(str(fault))
            raise GatecellError(_SEE_LOG) from None

    async def tools(self) -> list[Tool]:
        """It does not wait for images to be built, nor fail for want of an engine."""
        status = await self._until(lambda status: status.address or status.tools)
        if status.address:
            return await self._client_of(status).list_tools()
        return [Tool.read(runtime_pb2.Tool(**tool)) for tool in status.tools[self._name(status)]]

    async def tools_if_up(self) -> list[Tool] | None:
        if lock := self._home.take(ALIVE):
            lock.close()
        elif (status := personal.status(self._home)) and status.address and not self._unfit(status):
            return await self.tools()
        return None

    async def sign_in_link(self, call_id: str = "") -> str:
        address = (await self._until(lambda status: status.address)).address
        async with AsyncClient(address, api_key=self._home.read(KEYS)["admin"]) as admin:
            return await admin.sign_in_link(call_id)

    async def close(self) -> None:
        if self._joined:
            await self._joined[1].close()
        self._leave()

    async def _until(
        self, suffices: Callable[[Status], object], tell: Tell = lambda _: None
    ) -> Status:
        looks, deadline = personal.starting(self._home, self._config), time.monotonic() + _PATIENCE
        while True:
            status = next(looks)
            if status and (fault := self._unfit(status)):
                self._leave()  # If nobody else uses that server, it stops, and ours can start.
                if time.monotonic() > deadline:
                    raise _Misconfigured(fault)
            elif self._presence is None:
                self._presence = self._home.join()
                continue
            elif status and suffices(status):
                return status
            elif status and status.error:
                raise (_Misconfigured if status.misconfigured else GatecellError)(status.error)
            tell((status and status.step) or "Starting the server")
            await asyncio.sleep(personal.PAUSE)

    def _leave(self) -> None:
        if self._presence:
            self._presence.close()
        self._presence = None

    def _unfit(self, status: Status) -> str:
        """Why a server that this door has yet to use is not the one that it would start."""
        if self._joined and self._joined[0] == status.pid:
            return ""
        server = f"The server in {self._home.folder} is running"
        if status.version != VERSION:
            return f"{server} gatecell {status.version}, not {VERSION}. Restart all its clients."
        if status.config != str(config := self._config or default_config()):
            return (
                f"{server} with the config {status.config}, not {config}. Close its other clients,"
                " or give this one its own --state."
            )
        return status.address and status.error  # It serves an earlier edition of the config.

    def _client_of(self, status: Status) -> AsyncClient:
        if not self._joined or self._joined[0] != status.pid:
            key = self._home.read(KEYS)["callers"][self._name(status)]
            self._joined = status.pid, AsyncClient(status.address, api_key=key)
        return self._joined[1]

    def _name(self, status: Status) -> str:
        if self._caller is None and len(status.callers) == 1:
            return status.callers[0]
        if self._caller is None or self._caller not in status.callers:
            names = ", ".join(status.callers) or "there is none"
            raise _Misconfigured(f"Name one of the config's callers with --caller: {names}.")
        return self._caller
