"""A wrapped tool of the published mcp-server-time, against starting its container per call."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from benchmarks.harness import Figure, Options, WrongOutput, percentile, server
from gatecell.cells import engine

EXAMPLE = Path(__file__).parents[1] / "examples" / "wrapped"
TOOL = "convert_time"
ARGUMENTS = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
_HANDSHAKE = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "benchmark", "version": "1"},
}
_OURS_A_ROUND = 2
# A cell must be replaced, and its server started, before the next call is timed.
_MARGIN = 2


def measure(options: Options) -> Iterator[Figure]:
    example = YAML(typ="safe").load(EXAMPLE / "gatecell.yaml")
    wrapped = example["wrapped"]["time"]
    config = {
        "profiles": {"mcp": example["profiles"]["mcp"] | {"warm": 0}},
        "wrapped": {"time": wrapped},
        "pins": str(EXAMPLE / "gatecell.pins.json"),
        "tools": {TOOL: example["tools"][TOOL]},
        "callers": {"agent": {"tools": [TOOL], **server.UNHINDERED}},
    }
    ours: list[float] = []
    theirs: list[float] = []
    with server.local(config) as client, engine.connect() as api:
        image = _image_of(client, api)
        for _ in range(options.count(6)):
            theirs.append(_in_a_new_container(image, wrapped["command"]))
            pause = _MARGIN * statistics.median(theirs)
            for _ in range(_OURS_A_ROUND):
                ours.append(_timed(lambda: server.output_of(client.execute(TOOL, ARGUMENTS))))
                time.sleep(pause)
    warm, cold = percentile(ours, 50), percentile(theirs, 50)
    yield Figure(f"gatecell, {len(ours)} calls, p50", warm * 1000, "ms")
    yield Figure("docker run, initialize and call, p50", cold * 1000, "ms")
    yield Figure("lead over a container per call", cold / warm, "x", at_least=20)


def _image_of(client: Any, api: Any) -> str:
    """The image of the cell that serves a call, so that both sides run the same files."""
    images = {cell["Id"]: cell["ImageID"] for cell in api.containers()}
    result = client.execute(TOOL, ARGUMENTS)
    server.output_of(result)
    return images[result.cell_id]


def _timed(call: Callable[[], str]) -> float:
    began = time.perf_counter()
    output = call()
    elapsed = time.perf_counter() - began
    if "T21:00:00+09:00" not in output:
        raise WrongOutput(f"expected 21:00 in Tokyo, got {output!r}")
    return elapsed


def _in_a_new_container(image: str, command: list[str]) -> float:
    """Until the answer arrives. Listing tools and removing the container are not counted."""
    run = ["docker", "run", "--rm", "--interactive", "--network=none", "--entrypoint=", image]
    with ExitStack() as stack:

        def call() -> str:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            process = stack.enter_context(subprocess.Popen([*run, *command], **pipes))

            def send(**message: Any) -> None:
                print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)

            send(id=1, method="initialize", params=_HANDSHAKE)
            process.stdout.readline()
            send(method="notifications/initialized")
            send(id=2, method="tools/call", params={"name": TOOL, "arguments": ARGUMENTS})
            return process.stdout.readline()

        return _timed(call)
