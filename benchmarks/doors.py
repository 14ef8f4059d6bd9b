"""Each feature through each door, at a usual size and at ten times that."""

import asyncio
import inspect
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import httpx

import gatecell
from benchmarks import TOOLS
from benchmarks.console import signed_in
from benchmarks.harness import Figure, Options, WrongOutput, deployment, doors, history
from benchmarks.harness.doors import Door
from benchmarks.harness.server import output_of
from gatecell.client.embedded import LocalClient
from gatecell.store.database import Store
from gatecell.units import DAY

_RUN = "measured"
_REFILL = 0.2
"""Before each call, so that it finds a warm cell."""
_EDIT = {"code": "open('0/0.txt', 'a').write('more\\n')\nprint('edited')"}


class Size(NamedTuple):
    tools: int
    text: int
    """Bytes of an argument, and of an output."""
    files: int
    records: int
    waiting: int
    clients: int


_USUAL = Size(tools=100, text=100_000, files=500, records=20_000, waiting=100, clients=20)


def measure(options: Options) -> Iterator[Figure]:
    """Each row gives a figure for each size."""
    usual, large = (
        asyncio.run(_at(Size(*(times * n for n in _USUAL)), options.count(3))) for times in (1, 10)
    )
    for name in usual:
        for taken in (usual, large):
            amount, seconds = taken[name]
            yield Figure(name.format(f"{amount:,}"), 1000 * seconds, "ms")
    growth = {name: large[name][1] / usual[name][1] for name in usual}
    worst = max(growth, key=growth.__getitem__)
    yield Figure(f"the steepest growth, {worst.format('N')}", growth[worst], "x")


async def _at(size: Size, samples: int) -> dict[str, tuple[int, float]]:
    """For each row, the size that it concerns and its median time."""
    TOOLS.mkdir(exist_ok=True)
    with TemporaryDirectory(prefix="state-", dir=TOOLS) as name:
        folder = Path(name)
        config, state = folder / "gatecell.yaml", folder / "state"
        sections = {"approvals": {"pending": 2 * size.waiting}, "server": {"http": "127.0.0.1:0"}}
        deployment.write_config(config, size.tools, **sections)
        Store(state).close()
        history.fill(state, size.records, DAY)
        with gatecell.local(config, state=state) as server, signed_in(server) as browser:
            async with doors.opened(server, _RUN, folder, size.clients) as every:
                rows = Site(size, folder, server, every, browser).rows()
                return {row.name: (row.amount, await row.median(samples)) for row in rows}


class Row(NamedTuple):
    name: str
    amount: int
    work: Callable[[], Any]
    """It may return an awaitable."""
    proof: int | str
    """What it must come to, or a text that this must hold."""
    once: bool = False
    pause: float = 0

    async def median(self, samples: int) -> float:
        times = []
        for _ in range(1 if self.once else samples):
            await asyncio.sleep(self.pause)
            began = time.perf_counter()
            if inspect.isawaitable(got := self.work()):
                got = await got
            times.append(time.perf_counter() - began)
            if not (self.proof in got if isinstance(self.proof, str) else self.proof == got):
                raise WrongOutput(f"{self.name}: expected {self.proof!r}, got {got!r:.200}")
        return statistics.median(times)


@dataclass
class Site:
    """Each row is timed before the next is asked for, so rows may build on each other."""

    size: Size
    folder: Path
    server: LocalClient
    every: dict[str, Door]
    browser: httpx.Client

    def rows(self) -> Iterator[Row]:
        return chain(self._calls(), self._files(), self._oversight(), self._crowds())

    def _calls(self) -> Iterator[Row]:
        tools, size = self.size.tools, self.size.text
        text, lines = deployment.prose(size), deployment.prose(10_000)
        for way, door in self.every.items():
            yield Row(f"list {{}} tools, {way}", tools, door.tools, tools)
        yield from self._each("a small call among {} tools", tools, "count", {"text": ""}, "11")
        counted = str(len(f'{{"text":{doors.as_json(text)}}}'.encode()))
        yield from self._each("an argument of {} bytes", size, "count", {"text": text}, counted)
        code = {"code": f"print({lines!r} * {size // 10_000} + 'the end')"}
        yield from self._each("an output of {} bytes", size, "run_python", code, "the end")
        printed = self.server.execute("run_python", code, run_id=_RUN).call_id
        yield Row("an output of {} bytes, console", size, self._page(f"calls/{printed}"), "the end")
        asked = self.server.execute("publish", {"text": text}).call_id
        yield Row("review {} bytes, console", size, self._page(f"approvals/{asked}"), "Zürich")
        show = partial(doors.command, "approvals", "show", asked, client=self.server.admin)
        yield Row("review {} bytes, CLI", size, show, "Zürich")
        self.server.admin.deny(asked)

    def _files(self) -> Iterator[Row]:
        files, project = self.size.files, self.folder / "project"
        for n in range(files):
            (project / str(n // 50)).mkdir(parents=True, exist_ok=True)
            (project / str(n // 50) / f"{n}.txt").write_text(f"line of file {n}\n" * (n % 400))
        handle = self.server.workspace(_RUN)
        command = partial(doors.command, "workspace", client=self.server)
        put = partial(command, "put", "other", project)
        yield Row("upload {} files, CLI", files, put, f"{files} files", once=True)
        yield Row("upload {} files, Client", files, lambda: handle.put(project).files, files, True)
        for row in self._each("edit one of {} files", files, "run_python", _EDIT, "edited"):
            yield row._replace(once=True, pause=_REFILL + files / 10_000)
        yield Row("diff among {} files, Client", files, lambda: handle.diff().decode(), "+more")
        yield Row("diff among {} files, CLI", files, partial(command, "diff", _RUN), "+more")

    def _oversight(self) -> Iterator[Row]:
        waiting = self.size.waiting
        for n in range(waiting):
            self.server.execute("publish", {"text": f"Notice {n}"})
        for way, door in self.every.items():
            if way != "MCP":
                yield Row(f"list {{}} approvals, {way}", waiting, door.waiting, waiting)
        yield Row("list {} approvals, console", waiting, self._page("approvals"), "Notice 0")
        search = self._page(f"audit?tool={history.RARE_TOOL}")
        yield Row("search {} records, console", self.size.records, search, history.RARE_TEXT)

    def _crowds(self) -> Iterator[Row]:
        """Starting containers is nearly all of the last row, so doors are compared without it."""
        clients = self.size.clients
        for way, door in self.every.items():
            if way != "CLI":
                crowd = partial(_refused, door, clients)
                yield Row(f"{{}} refusals at once, {way}", clients, crowd, clients)
        connected = partial(_each_connected, self.server, clients)
        yield Row("{} clients at once, a cell each", clients, connected, clients, once=True)

    def _each(self, name: str, amount: int, tool: str, given: dict, proof: str) -> Iterator[Row]:
        for way, door in self.every.items():
            call = partial(door.call, tool, given)
            yield Row(f"{name}, {way}", amount, call, proof, pause=_REFILL)

    def _page(self, path: str) -> Callable[[], str]:
        return lambda: self.browser.get(path).raise_for_status().text


async def _each_connected(server: LocalClient, clients: int) -> int:
    async def call(n: int) -> bool:
        async with gatecell.AsyncClient(server.address, api_key=server.api_key) as client:
            result = await client.execute("count", {"text": "x" * n}, run_id=f"client-{n}")
        return int(output_of(result)) == len('{"text":""}') + n

    return sum(await asyncio.gather(*map(call, range(clients))))


async def _refused(door: Door, clients: int) -> int:
    async def call() -> bool:
        try:
            await door.call("absent", {})
        except WrongOutput as error:
            return "not available" in str(error)
        return False

    return sum(await asyncio.gather(*(call() for _ in range(clients))))
