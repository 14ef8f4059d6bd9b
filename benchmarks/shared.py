"""What a call costs when servers share PostgreSQL, beside SQLite: the figures for scaling."""

import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack

import psutil
import psycopg
import uvloop

from benchmarks import refusals
from benchmarks.harness import Figure, Options
from benchmarks.harness.load import ADDITION, drive
from benchmarks.harness.server import UNHINDERED, output_of
from gatecell.units import KIB, MIB
from tests.fleet import Fleet
from tests.harness import Server, at_once, config
from tests.services.postgres import PostgresServer
from tests.services.s3 import S3Server

_PAUSE = 0.25
_ARGUMENTS = {"code": ADDITION.code}


def measure(options: Options) -> Iterator[Figure]:
    settings = config(agent=UNHINDERED | {"tools": ["run_python"]})
    settings["profiles"]["python"]["warm"] = 2
    with ExitStack() as stack:
        postgres, s3 = stack.enter_context(PostgresServer()), stack.enter_context(S3Server())
        url = postgres.database()
        alone = stack.enter_context(Server(settings))
        fleet = stack.enter_context(Fleet(settings, url, s3.bucket(), size=2, lease="15s"))
        servers = {"SQLite": alone, "PostgreSQL": fleet[0]}
        yield from _warm(servers, options.count(40))
        yield from _costs(servers, psutil.Process(postgres.process.pid), url, options.count(100))
        for size in (1, 2):
            rounds = [at_once(_refuse, fleet[:size]) for _ in range(options.count(2))]
            rate = statistics.median(size * min(each.rate for each in found) for found in rounds)
            yield Figure(f"refusals of one caller, on {size} of the servers", rate, "calls/s")
        memory = psutil.Process(fleet[1].process.pid).memory_info().rss
        yield Figure("a server's memory, with PostgreSQL and a bucket", memory / MIB, "MiB")


def _warm(servers: dict[str, Server], calls: int) -> Iterator[Figure]:
    times: dict[str, list[float]] = {name: [] for name in servers}
    for _ in range(calls):
        for name, server in servers.items():
            time.sleep(_PAUSE)
            times[name] += drive(lambda s=server: _call(s), ADDITION, 1).latencies
    for name, samples in times.items():
        yield Figure(f"a warm call on {name}, p50", statistics.median(samples) * 1000, "ms")


def _costs(
    servers: dict[str, Server], database: psutil.Process, url: str, calls: int
) -> Iterator[Figure]:
    for name, server in servers.items():
        process = psutil.Process(server.process.pid)
        before = sum(process.cpu_times()[:2]), _cpu_of_all(database), _stored(url)
        drive(lambda s=server: _call(s), ADDITION, calls, at_once=4)
        after = sum(process.cpu_times()[:2]), _cpu_of_all(database), _stored(url)
        ours, theirs, size = (
            (end - start) / calls for start, end in zip(before, after, strict=True)
        )
        yield Figure(f"the server's CPU time a call, on {name}", ours * 1000, "ms")
    yield Figure("PostgreSQL's CPU time a call", theirs * 1000, "ms")
    yield Figure("rows and indexes a call", size / KIB, "KiB")


def _call(server: Server) -> str:
    return output_of(server.agent.execute("run_python", _ARGUMENTS))


def _refuse(server: Server) -> refusals.Round:
    return uvloop.run(refusals.load(server.address, server.process.pid, server.agent.api_key))


def _cpu_of_all(parent: psutil.Process) -> float:
    """With that of children which have ended."""
    return sum(sum(process.cpu_times()[:4]) for process in (parent, *parent.children()))


def _stored(url: str) -> int:
    with psycopg.connect(url) as connection:
        sizes = "SELECT pg_total_relation_size('calls') + pg_total_relation_size('audit')"
        return connection.execute(sizes).fetchone()[0]
