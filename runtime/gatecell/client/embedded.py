"""A client with a server of its own, in a child process."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from gatecell.client.blocking import Client
from gatecell.client.connection import PathText
from gatecell.errors import GatecellError


class LocalClient(Client):
    """Closing it stops the server. So does the death of this process."""

    def __init__(self, server: "subprocess.Popen[str]", ready: Mapping[str, Any]) -> None:
        address = ready["address"]
        super().__init__(address, api_key=ready["api_key"])
        self.admin = Client(address, api_key=ready["admin_key"])
        """For what people do, such as approving. Keep it away from the model."""
        self.http_address: str | None = ready["http"]
        self.server_pid = server.pid
        self._server = server

    def close(self) -> None:
        super().close()
        self.admin.close()
        if self._server.returncode is None:
            # Closing the pipe is not enough, since a forked process may hold it too.
            self._server.communicate("stop\n")


def local(
    config: PathText | Mapping[str, Any] | None = None,
    *,
    caller: str | None = None,
    state: PathText | None = None,
) -> LocalClient:
    """Starts a server on a private Unix socket, and returns a client of it.

    `config` is a file, or its content as a mapping; by default, what `gatecell init` writes.
    `caller` is needed if it has several. The audit log and the runs are kept in `state`; without
    one they are deleted when the client is closed.
    """
    source = files("gatecell") / "config/starter.yaml" if config is None else config
    order = json.dumps({"config": source, "caller": caller, "state": state}, default=os.fspath)
    server = subprocess.Popen(
        [sys.executable, "-P", "-m", "gatecell.server.embedded"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    assert server.stdout is not None
    try:
        print(order, file=server.stdin, flush=True)
        ready = json.loads(server.stdout.readline() or '{"error": "The server did not start."}')
        if "error" in ready:
            raise GatecellError(ready["error"])
    except BaseException:
        server.terminate()
        server.communicate()
        raise
    return LocalClient(server, ready)
