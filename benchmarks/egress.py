"""What the broker costs a tool in a real cell: small GETs, a bulk download, stalls and start-up."""

import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
from docker.utils.socket import frames_iter

from benchmarks.harness import Figure, Options, WrongOutput, server
from benchmarks.harness.bare import attached
from benchmarks.harness.load import ADDITION
from gatecell.cells import engine
from gatecell.units import MIB
from tests.egress.mocks import Mock, MockAuthority, Visit

_WARM = 2
_PAUSE = 0.3  # Lets a new cell's guest finish starting.
# For each case: the mock's path, and whether the tool makes a new connection for each request.
_GETS = {
    "on a kept connection": ("/keep", False),
    "on a new connection": ("/keep", True),
    "on a new connection to a new upstream": ("/close", True),
}
# The GETs run unchanged on this machine, where there is no proxy, and in a cell.
_CONNECTING = """
import http.client, os, ssl, time
trust = ssl.create_default_context()
def connection():
    if proxy := os.environ.get("https_proxy"):
        made = http.client.HTTPSConnection(proxy.removeprefix("http://"), context=trust)
        made.set_tunnel("127.0.0.1", {port})
        return made
    return http.client.HTTPSConnection("127.0.0.1", {port}, context=trust)
"""
_GET = """
link = connection()
for _ in range(40):
    start = time.perf_counter()
    link.request("GET", "{path}")
    assert link.getresponse().read() == b"ok"
    print(time.perf_counter() - start)
    if {fresh}:
        link.close()
"""
_READ_STDIN = """
import os, time
os.write(1, b" ")
left = {size} - len(os.read(0, 1 << 20))
start = time.perf_counter()
while left and (piece := os.read(0, 1 << 20)):
    left -= len(piece)
print(time.perf_counter() - start)
"""


def measure(options: Options) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder, engine.connect() as api:
        authority = MockAuthority(Path(folder))
        with Mock(authority.server()) as mock, server.local(_config(mock, authority)) as client:
            gatecell = server.Server(client, api, _WARM)
            yield from _small_gets(gatecell, mock, authority, options)
            yield from _bulk(gatecell, mock, options)
            yield from _start_and_stall(gatecell, mock, options)


def _config(mock: Mock, authority: MockAuthority) -> dict:
    plain = {"builtin": "run_python", "tier": "write"}
    rules = {"egress": [{"allow": f"127.0.0.1:{mock.port}", "private": True}]}
    tools = {
        "run_python": plain,
        "networked": plain | rules | {"unattended": True},
        "shell": plain | rules | {"unattended": True, "builtin": "run_shell"},
        "http_request": plain | rules | {"builtin": "http_request"},
    }
    profile = {"image": ADDITION.image, "warm": _WARM, "limits": {"timeout": "5min"}}
    return {
        "profiles": {"python": profile},
        "egress": {"extra_cas": [authority.path]},
        "tools": tools,
        "taint": {"exempt": list(tools)},
        "callers": {"agent": {"tools": list(tools), **server.UNHINDERED}},
    }


def _call(gatecell: server.Server, tool: str, **arguments: str) -> tuple[str, float]:
    """The output and the seconds of one call, with no refill going on beside it."""
    start = time.perf_counter()
    result = gatecell.client.execute(tool, arguments)
    seconds = time.perf_counter() - start
    gatecell.settle(used=[result.cell_id])
    time.sleep(_PAUSE)
    return server.output_of(result), seconds


def _small_gets(
    gatecell: server.Server, mock: Mock, authority: MockAuthority, options: Options
) -> Iterator[Figure]:
    mock.routes["/close"] = lambda visit: visit.answer(b"ok", Connection="close")
    for case, (path, fresh) in _GETS.items():
        code = _CONNECTING.format(port=mock.port) + _GET.format(path=path, fresh=fresh)
        direct: list[float] = []
        brokered: list[float] = []
        for _ in range(options.count(8)):
            env = {"SSL_CERT_FILE": str(authority.path)}
            direct += map(
                float, subprocess.check_output([sys.executable, "-c", code], env=env).split()
            )
            brokered += map(float, _call(gatecell, "networked", code=code)[0].split())
        yield Figure(f"GET {case}: direct, p50", base := statistics.median(direct) * 1000, "ms")
        added = statistics.median(brokered) * 1000 - base
        yield Figure(f"GET {case}: added", added, "ms", at_most=5)


def _bulk(gatecell: server.Server, mock: Mock, options: Options) -> Iterator[Figure]:
    size = options.count(512) * MIB

    def send(visit: Visit) -> None:
        visit.raw(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % size)
        piece = bytes(MIB)
        for _ in range(size // MIB):
            visit.wfile.write(piece)

    mock.routes["/bulk"] = send
    report = "'%{size_download} %{time_total}'"
    command = f"curl -fsS -o /dev/null -w {report} https://127.0.0.1:{mock.port}/bulk"
    process = psutil.Process(gatecell.client.server_pid)
    before = peak = process.memory_info().rss
    raw, brokered = [], []
    with ThreadPoolExecutor(1) as thread:
        for _ in range(3):
            raw.append(size / MIB / _seconds_on_the_raw_stream(gatecell, size))
            download = thread.submit(_call, gatecell, "shell", command=command)
            while not download.done():
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.05)
            received, seconds = download.result()[0].split()
            if int(received) != size:
                raise WrongOutput(f"{received} of {size} bytes arrived")
            brokered.append(size / MIB / float(seconds))
    yield Figure("the engine's raw stream into a container", statistics.median(raw), "MiB/s")
    yield Figure(f"HTTPS download of {size // MIB} MiB", statistics.median(brokered), "MiB/s")
    share = statistics.median(brokered) / statistics.median(raw)
    yield Figure("download over raw stream", share, "x", at_least=0.6)
    yield Figure("growth of the server's RSS meanwhile", (peak - before) / MIB, "MiB", at_most=16)


def _seconds_on_the_raw_stream(gatecell: server.Server, size: int) -> float:
    """Into a container with a cell's settings, and neither guest nor server."""
    api = gatecell.api
    model = api.inspect_container(gatecell.cells()[0]["Id"])
    own = {"Entrypoint": ["python3", "-c", _READ_STDIN.format(size=size)], "Labels": {}}
    host = {"HostConfig": model["HostConfig"] | {"AutoRemove": False}}
    container = api.create_container_from_config(model["Config"] | own | host)["Id"]
    try:
        with attached(api, container, {"stream": 1, "stdin": 1, "stdout": 1}) as link:
            api.start(container)
            next(output := frames_iter(link, tty=False))
            piece = bytes(MIB)
            for _ in range(size // MIB):
                link._sock.sendall(piece)
            return float(b"".join(data for _, data in output))
    finally:
        api.remove_container(container, force=True)


def _start_and_stall(gatecell: server.Server, mock: Mock, options: Options) -> Iterator[Figure]:
    url, code = f"https://127.0.0.1:{mock.port}", ADDITION.code
    calls = {
        "run_python": {"code": code},
        "networked": {"code": code},
        "http_request": {"url": url},
    }
    rounds = [
        [_call(gatecell, tool, **arguments)[1] for tool, arguments in calls.items()]
        for _ in range(options.count(24))
    ]
    plain, networked, builtin = map(statistics.median, zip(*rounds, strict=True))
    yield Figure("a call without egress, p50", plain * 1000, "ms")
    yield Figure("the same call with egress, over it", networked / plain, "x", at_most=1.15)
    yield Figure("a whole call of http_request, p50", builtin * 1000, "ms")

    # The tool asks for an endless body and reads none of it, so every buffer on the way fills up.
    stalled = threading.Event()
    mock.routes["/endless"] = lambda visit: _send_until_stalled(visit, stalled)
    command = f"curl -s {url}/endless | sleep 300 & while sleep 0.5; do date +%s.%N; done"
    with closing(gatecell.client.stream("shell", {"command": command})) as stream:
        next(stream)
        if not stalled.wait(30):
            raise WrongOutput("the download never stalled")
        since, delays = time.time(), []
        while len(delays) < options.count(8):
            stamps = map(float, next(stream).data.split())
            delays += [time.time() - written for written in stamps if written > since]
        gatecell.warm += 1  # The stalled call's cell counts as running.
        beside = [_call(gatecell, "networked", code=code)[1] for _ in range(options.count(24))]
    yield Figure(
        "delay of output beside its stalled download", max(delays) * 1000, "ms", at_most=50
    )
    slowdown = statistics.median(beside) / networked
    yield Figure("a call beside a stalled download, over one alone", slowdown, "x", at_most=1.25)


def _send_until_stalled(visit: Visit, stalled: threading.Event) -> None:
    visit.raw(b"HTTP/1.1 200 OK\r\n\r\n")
    visit.connection.settimeout(1)
    try:
        while True:
            visit.wfile.write(bytes(MIB))
    except TimeoutError:
        stalled.set()
        visit.connection.settimeout(300)
        visit.rfile.read(1)
