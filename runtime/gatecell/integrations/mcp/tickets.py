"""Remembers the calls that went to a person, so that a repeat collects one and starts no other.

MCP has no idempotency key. A ticket is a file, so it outlives the door that wrote it.
"""

import hashlib
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from gatecell.client.home import Home
from gatecell.units import HOUR

_FOLDER = "tickets"
_LIFETIME = 7 * 24 * HOUR


class Tickets:
    def __init__(self, home: Home, holder: str) -> None:
        """`holder` keeps one key's tickets from another's."""
        self._home, self._holder = home, holder
        self._swept = 0.0

    def name(self, run: str, tool: str, arguments: Mapping[str, Any]) -> str:
        """The same for a repeat, however it orders its arguments."""
        asked = json.dumps([self._holder, run, tool, arguments], sort_keys=True)
        return f"{_FOLDER}/{hashlib.sha256(asked.encode()).hexdigest()}"

    def call_of(self, ticket: str) -> str | None:
        call_id: str | None = self._home.read(ticket)
        return call_id

    def issue(self, ticket: str, call_id: str) -> None:
        self._home.write(ticket, call_id)
        self._home.write(_stub(call_id), ticket)
        if (now := time.time()) > self._swept + HOUR:
            self._swept = now
            for file in (self._home.folder / _FOLDER).iterdir():
                with suppress(FileNotFoundError):
                    if file.stat().st_mtime < now - _LIFETIME:
                        file.unlink()

    def redeem(self, call_id: str) -> str | None:
        """Returns the call's ticket, if it had one."""
        ticket: str | None = self._home.read(_stub(call_id))
        if ticket and self.call_of(ticket) == call_id:
            self._home.remove(ticket)
        self._home.remove(_stub(call_id))
        return ticket


def _stub(call_id: str) -> str:
    """Leads from a call back to its ticket."""
    return f"{_FOLDER}/call-{hashlib.sha256(call_id.encode()).hexdigest()}"
