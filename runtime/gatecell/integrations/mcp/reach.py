"""The gatecell server behind a door: one that the user named, or their personal one."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from gatecell.client import personal
from gatecell.client.aio import AsyncClient
from gatecell.client.home import ALIVE, KEYS, Home, Status
from gatecell.client.results import Tool
from gatecell.errors import GatecellError
from gatecell.v1 import runtime_pb2

Tell = Callable[[str], None]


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


class Personal:
    """A server that has died is started again by the next request."""

    def __init__(self, home: Home, config: Path, caller: str | None) -> None:
        self._home, self._config, self._caller = home, config, caller
        self._presence = home.join()
        self._joined: tuple[int, AsyncClient] | None = None
        """The process that served last, with a client of it."""

    async def client(self, tell: Tell) -> AsyncClient:
        return self._client_of(await self._until(lambda status: status.address, tell))

    async def tools(self) -> list[Tool]:
        """It does not wait for images to be built, nor fail for want of an engine."""
        status = await self._until(lambda status: status.address or status.tools, lambda _: None)
        if status.address:
            return await self._client_of(status).list_tools()
        return [Tool.read(runtime_pb2.Tool(**tool)) for tool in status.tools[self._name(status)]]

    async def tools_if_up(self) -> list[Tool] | None:
        if lock := self._home.take(ALIVE):
            lock.close()
        elif (status := personal.status(self._home)) and status.address:
            return await self._client_of(status).list_tools()
        return None

    async def sign_in_link(self, call_id: str = "") -> str:
        address = (await self.client(lambda _: None)).address
        async with AsyncClient(address, api_key=self._home.read(KEYS)["admin"]) as admin:
            return await admin.sign_in_link(call_id)

    async def close(self) -> None:
        if self._joined:
            await self._joined[1].close()
        self._presence.close()

    async def _until(self, suffices: Callable[[Status], object], tell: Tell) -> Status:
        looks = personal.starting(self._home, self._config)
        while True:
            status = next(looks)
            if status and suffices(status):
                return status
            if status and status.error:
                raise GatecellError(status.error)
            tell((status and status.step) or "Starting the server")
            await asyncio.sleep(personal.PAUSE)

    def _client_of(self, status: Status) -> AsyncClient:
        if not self._joined or self._joined[0] != status.pid:
            if status.error:  # It serves an earlier edition of the config, which is not the user's.
                raise GatecellError(status.error)
            key = self._home.read(KEYS)["callers"][self._name(status)]
            self._joined = status.pid, AsyncClient(status.address, api_key=key)
        return self._joined[1]

    def _name(self, status: Status) -> str:
        if status.config != str(self._config):
            raise GatecellError(
                f"The server in {self._home.folder} is running with the config {status.config},"
                f" not {self._config}. Close its other clients, or give this one its own --state."
            )
        if self._caller is None and len(status.callers) == 1:
            return status.callers[0]
        if self._caller is None or self._caller not in status.callers:
            names = ", ".join(status.callers) or "there is none"
            raise GatecellError(f"Name one of the config's callers with --caller: {names}.")
        return self._caller
