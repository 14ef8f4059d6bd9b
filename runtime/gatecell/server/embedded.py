"""The child process behind `gatecell.local`.

It reads one line of JSON, answers with one, and serves until its standard input has more or
closes, which also happens when its parent dies.
"""

import asyncio
import json
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from gatecell.addresses import Address
from gatecell.config.base import suggest
from gatecell.credentials import keys
from gatecell.credentials.keys import Principal, Role
from gatecell.errors import GatecellError
from gatecell.server.process import Running, run, running


async def _serve(order: dict[str, Any], scratch: Path) -> None:
    config = order["config"]
    source = Path(config) if isinstance(config, str) else config
    state, socket = Path(order["state"] or scratch / "state"), Address(str(scratch / "grpc"), None)
    async with running(source, state, socket, partial(print, file=sys.stderr)) as server:
        store = server.service.parts.store
        holders = (
            Principal(_caller(server, order["caller"]), Role.CALLER),
            Principal("local-admin", Role.ADMIN),
        )
        made = await store.write(lambda tx: [keys.create(tx, holder) for holder in holders])
        http = server.http and str(server.http)
        _answer(address=str(server.address), http=http, api_key=made[0], admin_key=made[1])
        loop = asyncio.get_running_loop()
        loop.add_reader(sys.stdin, server.stopping.set)
        await server.stopping.wait()
        loop.remove_reader(sys.stdin)
        await store.write(lambda tx: [keys.revoke(tx, keys.id_of(key)) for key in made])
        await server.service.drain(0)


def _caller(server: Running, name: str | None) -> str:
    callers = server.service.parts.policy.config.callers
    if name is None and len(callers) == 1:
        return next(iter(callers))
    if name not in callers:
        raise GatecellError(f"Pass caller= one of the config's; {suggest(name or '', callers)}")
    return str(name)


def _answer(**fields: str | None) -> None:
    print(json.dumps(fields), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="gatecell-") as folder:
        try:
            run(_serve(json.loads(sys.stdin.readline()), Path(folder)))
        except GatecellError as error:
            _answer(error=str(error))
