"""The MCP server of one key, for every transport and protocol revision."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.shared.exceptions import MCPError
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from gatecell.client.results import Tool
from gatecell.errors import GatecellError, Unauthenticated
from gatecell.integrations.mcp import messages
from gatecell.integrations.mcp.calling import Calling, Exchange
from gatecell.integrations.mcp.reach import VERSION, Reach

Context = ServerRequestContext[Any, Any]
_PROGRESS_EVERY = 1.0
_LOOK_EVERY = 2.0
MOST_SESSIONS = 200
_INSTRUCTIONS = (
    "Each call runs in a fresh container. Files in /workspace last from call to call; variables"
    " and processes do not. A refusal says what to change."
)


class Door(Server[Any]):
    def __init__(
        self,
        reach: Reach,
        calling: Calling,
        run_of: Callable[[Context], str],
        on_asking: Callable[[Context, str], None] = lambda *_: None,
        instructions: str = "",
    ) -> None:
        self._reach, self._calling = reach, calling
        self._run_of, self._on_asking = run_of, on_asking
        self._changes = InMemorySubscriptionBus()
        self._followers = 0
        self._listed: list[Tool] | None = None
        super().__init__(
            "gatecell",
            version=VERSION,
            instructions=f"{_INSTRUCTIONS} {instructions}".strip(),
            # Or the SDK lists the tools before each call, to check headers that none of them has.
            get_tool_input_schema=lambda _: None,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_subscriptions_listen=ListenHandler(self._changes, max_subscriptions=MOST_SESSIONS),
        )
        self.add_notification_handler(
            "notifications/initialized", types.NotificationParams, self._follow_changes
        )

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(tools_changed=True))

    async def watch(self) -> None:
        """Announces changes to the tools. Returns if the server no longer takes the key."""
        while True:
            await asyncio.sleep(_LOOK_EVERY)
            try:
                tools = await self._reach.tools_if_up()
            except Unauthenticated:
                return
            except GatecellError:
                continue
            if tools is not None:
                await self._note(tools)

    async def _note(self, tools: list[Tool]) -> None:
        before, self._listed = self._listed, tools
        if before not in (None, tools):
            await self._changes.publish(ToolsListChanged())

    async def _follow_changes(self, context: Context, _: object) -> None:
        """Before subscriptions, every session was told. This lasts as long as its session."""
        if self._followers >= MOST_SESSIONS:  # A client can say that it is initialised many times.
            return
        self._followers += 1
        changed = asyncio.Event()
        unsubscribe = self._changes.subscribe(lambda _: changed.set())
        try:
            while await changed.wait():
                changed.clear()
                await context.session.send_tool_list_changed()
        finally:
            unsubscribe()
            self._followers -= 1

    async def _list_tools(self, context: Context, _: object) -> types.ListToolsResult:
        try:
            tools = await _apart(self._reach.tools(), context, lambda: "Listing the tools")
        except GatecellError as error:
            self._listed = self._listed or []  # So the client hears when there are some after all.
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None
        await self._note(tools)
        return messages.listing(tools)

    async def _call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        exchange = Exchange(
            self._run_of(context),
            lambda call: self._on_asking(context, call),
            may_leave_silently=context.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS,
        )
        answering = self._calling.answer(params.name, params.arguments or {}, exchange)
        return messages.tool_result(await _apart(answering, context, lambda: exchange.doing))


async def _apart[T](work: Coroutine[Any, Any, T], context: Context, doing: Callable[[], str]) -> T:
    """Does `work` in a task of its own, and reports progress meanwhile.

    gRPC answers a cancellation with one of its own, which the SDK takes for the whole session's.
    """
    task, began = asyncio.create_task(work), time.monotonic()
    try:
        while not (await asyncio.wait([task], timeout=_PROGRESS_EVERY))[0]:
            seconds = round(time.monotonic() - began, 1)
            await context.session.report_progress(seconds, message=doing())
        return task.result()
    finally:
        task.cancel()
