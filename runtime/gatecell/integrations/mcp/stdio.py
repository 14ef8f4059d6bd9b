"""The door on standard input and output, for one client and the person who sits at it."""

import asyncio
import secrets
import sys
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any
from urllib.parse import urldefrag

from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from gatecell.display import escape
from gatecell.errors import GatecellError
from gatecell.integrations.mcp.calling import Calling
from gatecell.integrations.mcp.door import Context, Door
from gatecell.integrations.mcp.project import Project
from gatecell.integrations.mcp.reach import Reach
from gatecell.integrations.mcp.tickets import Tickets

_ASKING = (
    "A tool call waits for your approval in the gatecell console. If it asks you to sign in, run"
    " `gatecell console`."
)


async def serve(
    reach: Reach, tickets: Tickets, hold: float, run: str | None, project: Project | None
) -> None:
    """Until the client closes standard input."""
    run = project.run if project else run or f"mcp-{secrets.token_hex(8)}"
    person = _Person(reach)
    calling = Calling(reach, tickets, hold, project)
    door = Door(reach, calling, lambda _: run, person.ask, _instructions(project))
    say(f"This session's run is {run}.")
    if project:
        say(f"To take its changes: {project.apply_command}")
    person.meanwhile(person.greet())
    person.meanwhile(door.watch())
    try:
        async with stdio_server() as (reading, writing):
            await door.run(reading, writing, door.create_initialization_options())
    finally:
        person.leave()
        await reach.close()


class _Person:
    """Sign-in links go only to standard error, and never into a message of the protocol."""

    def __init__(self, reach: Reach) -> None:
        self._reach = reach
        self._errands: set[asyncio.Task[None]] = set()

    async def greet(self) -> None:
        try:
            if link := await self._reach.sign_in_link():
                say(f"The console (this link works once; `gatecell console` gives more): {link}")
        except GatecellError as error:
            say(str(error))

    def ask(self, context: Context, call_id: str) -> None:
        self.meanwhile(self._ask(context, call_id))

    def meanwhile(self, errand: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(errand)
        self._errands.add(task)
        task.add_done_callback(self._errands.discard)

    def leave(self) -> None:
        for task in self._errands:
            task.cancel()

    async def _ask(self, context: Context, call_id: str) -> None:
        link = None
        with suppress(GatecellError):
            link = await self._reach.sign_in_link(call_id)
        say(f"Call {call_id} waits for approval: {link or 'run `gatecell approvals`.'}")
        session = context.session
        able = session.client_capabilities and session.client_capabilities.elicitation
        if link and able and able.url is not None and session.can_send_request:
            with suppress(MCPError):
                # The protocol forbids a URL that signs in: the client could approve with it.
                await session.elicit_url(_ASKING, urldefrag(link).url, call_id)


def _instructions(project: Project | None) -> str:
    if project is None:
        return ""
    return (
        "/workspace is a copy of the user's project, and gets their edits before each call. Your"
        f" changes reach their folder when they run: {project.apply_command}"
    )


def say(text: str) -> None:
    with suppress(OSError):
        print(f"gatecell: {escape(text, lines=True)}", file=sys.stderr, flush=True)
