"""Finds or starts a user's personal server, which all of their MCP clients and commands share."""

import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from gatecell.client.blocking import Client
from gatecell.client.home import ALIVE, KEYS, LAST_CONFIG, LOG, STATUS, Home, Status, default_config
from gatecell.client.requests import Rpc
from gatecell.errors import GatecellError
from gatecell.units import MIB
from gatecell.v1 import runtime_pb2

if TYPE_CHECKING:
    from gatecell.client.workspace.handle import Workspace

PAUSE = 0.05
"""Seconds between two looks at a server that is starting."""
_MOST_LOG = 8 * MIB
_CALLERS_METHODS = runtime_pb2.DESCRIPTOR.services_by_name["Runtime"].methods_by_name


def starting(home: Home, config: Path | None) -> Iterator[Status | None]:
    """The server's status each time that this is asked. It starts one if none is alive."""
    starts = 0
    while True:
        if lock := home.take(ALIVE):
            with lock:
                last = status(home)
                if not (starts and last and last.error and not last.address):
                    # Twice, since the server that was started first may have been idle since.
                    if starts == 2:
                        raise GatecellError(f"The server did not start; see {home.folder / LOG}.")
                    starts += 1
                    _start(home, config, lock)
        yield status(home)


def status(home: Home) -> Status | None:
    """Another release may have written it, with other fields."""
    found, known = home.read(STATUS), Status.__dataclass_fields__
    return Status(**{name: found[name] for name in found if name in known}) if found else None


def _start(home: Home, config: Path | None, lock: IO[str]) -> None:
    home.remove(STATUS)
    home.write(LAST_CONFIG, config and str(config))
    config = config or default_config()
    with home.open(LOG) as log:
        if log.tell() > _MOST_LOG:
            log.truncate(0)
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "gatecell.server.personal", home.folder, config],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=home.folder,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )
    threading.Thread(target=server.wait, daemon=True).start()


class PersonalClient(Client):
    """For the person's own commands: it calls as the config's one caller, and oversees as admin."""

    def __init__(self, home: Home) -> None:
        home.make()
        self._presence = home.join()
        last = Path(home.read(LAST_CONFIG) or "")
        for found in starting(home, last if last.is_file() else None):
            if found and found.address:
                break
            if found and found.error:
                raise GatecellError(found.error)
            time.sleep(PAUSE)
        assert found is not None
        keys = home.read(KEYS)
        super().__init__(found.address, api_key=keys["admin"])
        self._caller: Client | None = None
        if len(found.callers) == 1:
            self._caller = Client(found.address, api_key=keys["callers"][found.callers[0]])

    def workspace(self, run_id: str, *, caller: str = "") -> "Workspace":
        if self._caller and not caller:
            return self._caller.workspace(run_id)
        return super().workspace(run_id, caller=caller)

    def close(self) -> None:
        super().close()
        if self._caller:
            self._caller.close()
        self._presence.close()

    def _start(self, rpc: Rpc[Any], timeout: float | None) -> Any:
        if self._caller and rpc.method in _CALLERS_METHODS:
            return self._caller._start(rpc, timeout)
        return super()._start(rpc, timeout)
