"""A real server to measure: a child process, called over gRPC, with its durable audit log on."""

import tempfile
import time
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import docker

import gatecell
from benchmarks import TOOLS
from benchmarks.harness.figures import WrongOutput
from benchmarks.harness.load import Job, Timing, drive
from gatecell.cells import engine
from gatecell.cells.docker.strays import BOOT
from gatecell.client.embedded import LocalClient

# Every guardrail stays on, set high enough not to fire.
UNHINDERED = {
    "rate": "1000000/min",
    "budget": {"steps": 1_000_000, "repeats": 1_000_000, "retries": 1_000_000},
    "hourly": {"steps": 1_000_000},
}
_PATIENCE = 120


class Server:
    def __init__(self, client: LocalClient, api: docker.APIClient, warm: int) -> None:
        self.client = client
        self.api = api
        self.warm = warm
        self._boot = self._find_boot()

    def drive(self, job: Job, calls: int) -> Timing:
        """One call after another."""
        arguments = {"code": job.code}
        return drive(lambda: output_of(self.client.execute("run_python", arguments)), job, calls)

    def cells(self) -> list[dict[str, Any]]:
        return self.api.containers(all=True, filters={"label": f"{BOOT}={self._boot}"})

    def settle(self, used: Container[str] = ()) -> None:
        """Waits until the cells in `used` are gone and the pool is full again."""
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            cells = self.cells()
            fresh = [c for c in cells if c["State"] == "running" and c["Id"] not in used]
            if len(cells) == len(fresh) == self.warm:
                return
            time.sleep(0.02)
        raise WrongOutput(f"the pool was not full again after {_PATIENCE} s")

    def _find_boot(self) -> str:
        """The label that tells this server's cells from those of others on the engine."""
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            waiting = self.api.containers(filters={"label": BOOT})
            result = self.client.execute("run_python", {"code": "pass"})
            output_of(result)
            for cell in waiting:
                if cell["Id"] == result.cell_id:
                    return cell["Labels"][BOOT]
            time.sleep(0.5)
        raise WrongOutput("no call was served by a warm cell")


def output_of(result: gatecell.Result) -> str:
    if result.outcome != "ok":
        raise WrongOutput(f"a call ended as {result.outcome}: {result.message} {result.stderr}")
    return result.stdout


@contextmanager
def local(config: Mapping[str, Any]) -> Iterator[LocalClient]:
    """A server for any config. Its state is not under /tmp, where a sync may cost nothing."""
    TOOLS.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix="state-", dir=TOOLS) as state,
        gatecell.local(config, state=state) as client,
    ):
        yield client


@contextmanager
def started(image: str, warm: int = 4, preload: Sequence[str] = ()) -> Iterator[Server]:
    """A server with default limits and a full pool, whose one tool is `run_python`."""
    config = {
        "profiles": {"python": {"image": image, "warm": warm, "preload": list(preload)}},
        "tools": {"run_python": {"builtin": "run_python", "tier": "write", "profile": "python"}},
        "callers": {"agent": {"tools": ["run_python"], **UNHINDERED}},
    }
    with local(config) as client, engine.connect() as api:
        server = Server(client, api, warm)
        server.settle()
        yield server
