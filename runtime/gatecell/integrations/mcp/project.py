"""A folder that the person edits, and the run that follows it."""

import asyncio
import hashlib
import re
import secrets
import shlex
from contextlib import suppress
from pathlib import Path

from gatecell.client.aio import AsyncClient
from gatecell.client.home import Home, default_folder
from gatecell.client.workspace.syncing import Mirror
from gatecell.display import escape
from gatecell.errors import GatecellError, NotFound

_SALT = "salt"
_MOST_NAMED = 20


class Project:
    def __init__(self, folder: Path, home: Home, run: str | None) -> None:
        if not folder.is_dir():
            raise GatecellError(f"The project {folder} is not a folder.")
        self._mirror, self._turn = Mirror(folder), asyncio.Lock()
        self._renewed = False
        self._clashes: dict[str, int] = {}
        for state in {home.folder, default_folder()}:
            if state.exists():
                self.require_outside(state, "It holds keys, so choose a project without it.")
        self.run = run or _run_of(self._mirror.root, home)
        words = ["gatecell", "workspace", "apply", self.run, str(self._mirror.root)]
        if home.folder != default_folder():
            words[:0] = "env", f"GATECELL_STATE={home.folder}"
        self.apply_command = shlex.join(words)

    def require_outside(self, path: Path, why: str) -> None:
        """A link in the project counts as inside, wherever it leads today."""
        absolute = path.absolute()
        ways = [absolute.resolve(), *(parent.resolve() for parent in absolute.parents)]
        if any(way.is_relative_to(self._mirror.root) for way in ways):
            raise GatecellError(f"{path} is inside the project {self._mirror.root}. {why}")

    async def sync(self, client: AsyncClient) -> bool:
        """Returns whether there were edits. Cancelled, it goes on, or a clash would go untold."""
        return await asyncio.shield(self._sync(client))

    def news(self) -> list[str]:
        """What the model should know, once."""
        clashes, self._clashes = self._clashes, {}
        return [_told(clashes)] if clashes else []

    async def _sync(self, client: AsyncClient) -> bool:
        async with self._turn:
            if not self._renewed:
                # The run lasts as long as the project, so each session is a turn with a budget.
                with suppress(NotFound):
                    await client.renew_run(self.run)
                self._renewed = True
            try:
                synced = await client.workspace(self.run).sync(self._mirror)
            except GatecellError as error:
                raise GatecellError(
                    f"The call did not run, since the project could not be copied in. {error}"
                ) from None
        self._clashes |= synced.replaced
        return bool(synced.paths)


def _told(clashes: dict[str, int]) -> str:
    named = list(clashes.items())[:_MOST_NAMED]
    names = ", ".join(f"{escape(path)!r} (yours is in snapshot {had})" for path, had in named)
    more = len(clashes) - _MOST_NAMED
    return (
        f"The user's edits clash with yours in {names}{f' and {more} more' if more > 0 else ''}."
        " The workspace now has their version. Read these files again."
    )


def _run_of(root: Path, home: Home) -> str:
    """People who share a caller and a path, such as /src, must not share a run."""
    with home.exclusively(_SALT) as file:
        if not file.tell():
            file.write(secrets.token_hex(16))
    digest = hashlib.sha256((home.folder / _SALT).read_bytes() + bytes(root)).hexdigest()
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', root.name).strip('-')[:40] or 'project'}-{digest[:12]}"
