"""One cell, as the server sees it: a stream whose every frame is checked."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace

from gatecell.cells.backend import Broken, CellFailed, OutOfMemory, Spec, Stream
from gatecell.cells.bridge import Bridge
from gatecell.cells.capture import Capture
from gatecell.cells.job import Ending, Job, Server, ToolCall, encode, encode_start
from gatecell.cells.transfer import Transfer
from gatecell.guest import artifacts, wire
from gatecell.outcomes import Limit
from gatecell.units import format_duration

OnOutput = Callable[[int, bytes], None]

# How long a guest gets to report once it is told to stop. The cell is destroyed either way.
_GRACE = 0.5
_STAYS_AWAKE = 0.1
_CPU_PERIOD = 0.1
_CAPS = {wire.HIT_MEMORY: Limit.MEMORY, wire.HIT_DISK: Limit.DISK, wire.HIT_PIDS: Limit.PIDS}


class _TooSlow(CellFailed):
    pass


class Cell:
    def __init__(self, spec: Spec, stream: Stream, on_lost: Callable[["Cell"], None]) -> None:
        self.id = stream.id
        self.spec = spec
        self.files = Transfer(stream.write)
        self.listing: bytes | None = None
        """What its MCP server answered to `tools/list`: a line of JSON for each, unchecked."""
        self.time_used = 0.0
        """Of its job's time limit, by a server that started only when the call had come."""
        self._arriving: bytearray | None = None
        self._made_files = False
        self._stream = stream
        self._on_lost = on_lost
        self._greeted = asyncio.Event()
        self._fault: str | None = None
        self._stopped = False
        self._roused = 0.0
        self._run: _Run | None = None
        self._listener = asyncio.create_task(self._listen())

    @property
    def at_rest(self) -> bool:
        """The guest has nothing running, so it will exit as soon as its stream closes."""
        running = self._run is not None and self._run.report is None
        return self._greeted.is_set() and self._fault is None and not (running or self.files.busy)

    async def ready(self) -> None:
        await self._greeted.wait()
        if self._fault is not None:
            raise CellFailed(self._fault)

    async def start_server(self, server: Server) -> None:
        """Returns once it has listed its tools. Raises CellFailed, also if the cell is stopped."""
        if self._fault is not None or self._stopped:
            raise CellFailed(self._fault or "the call was stopped")
        self._greeted.clear()
        self._arriving = bytearray()
        self._stream.write(wire.frames(wire.JOB, 0, encode_start(server)) + wire.frame(wire.SERVE))
        try:
            async with asyncio.timeout(server.start_timeout):
                await self.ready()
        except TimeoutError:
            patience = format_duration(server.start_timeout)
            raise _TooSlow(f"it had not listed its tools after {patience}") from None
        if server.ahead and self._made_files:
            # They would collide with a run's files, or end up among them.
            raise CellFailed("it writes to the workspace as it starts, so it needs `ahead: false`")

    async def start_for_job(self, server: Server, timeout: float) -> None:
        """As `start_server`, on the clock of a job that has this `timeout`."""
        began, patience = time.perf_counter(), min(server.start_timeout, timeout)
        try:
            await self.start_server(replace(server, start_timeout=patience))
        except _TooSlow:
            self.time_used = patience  # The loop's timers may fire a millisecond early.
            raise
        finally:
            self.time_used = max(self.time_used, time.perf_counter() - began)

    def rouse(self) -> None:
        """Sends nothing, which wakes the engine's relays and the guest ahead of a job."""
        if (now := time.monotonic()) > self._roused + _STAYS_AWAKE:
            self._roused = now
            self._stream.write(wire.frame(wire.JOB))

    async def run(self, job: Job, on_output: OnOutput | None = None) -> Ending:
        """Run the cell's one job. `on_output(1 or 2, chunk)` gets output live, up to its limit."""
        if self._run is not None:
            raise RuntimeError("a cell serves one call")
        run = self._run = _Run(job, self._stream.write, on_output, self.time_used)
        try:
            if self._fault is None and not self._stopped:
                if job.returns:
                    self.files.expect_changes()
                run.start()
                await run.over.wait()
        finally:
            run.end()
        ending = run.ending(self._fault)
        run.let_go()
        await run.bridge.closed()
        return ending

    def stop(self) -> None:
        """Make a pending or later `run` return promptly, with the output so far."""
        self._stopped = True
        self.files.fail("the call was stopped")
        if self._run is not None:
            self._run.stop()
        elif self._arriving is not None:
            self._break("the call was stopped")

    def close(self) -> None:
        """Hang up. For the pool, which then removes the container."""
        self._listener.cancel()
        self._break("the cell was destroyed")

    def abandon(self, fault: str) -> None:
        """Hang up on a cell that is of no more use, as if it had broken."""
        self._break(fault)

    async def _listen(self) -> None:
        decoder = wire.Decoder()
        try:
            while True:
                for frame in decoder.feed(await self._stream.read()):
                    self._receive(*frame)
                # Reading from a full buffer never yields, and a flood would hold up the loop.
                await asyncio.sleep(0)
                await self.files.room()
        except OutOfMemory as error:
            if self._run is not None and self._run.report is None:
                self._run.report = [137, 0, self.spec.memory, 0, wire.HIT_MEMORY]
            self._break(str(error))
        except Broken as error:
            self._break(str(error))
        except wire.Malformed as error:
            self._break(f"the cell sent something malformed: {error}")
        except Exception as error:
            self._break(f"serving the cell failed: {error!r}")
        self._on_lost(self)

    def _receive(self, kind: int, lane: int, payload: bytes) -> None:
        if kind == wire.READY and not self._greeted.is_set():
            if self._arriving is not None:
                self.listing, self._arriving = bytes(self._arriving), None
                self._made_files = bool(lane)
            self._greeted.set()
        elif kind == wire.ASIDE and self._arriving is not None:
            self._arriving += payload
            if len(self._arriving) > wire.LONGEST_LISTING:
                raise wire.Malformed("a list of tools past its limit")
        elif kind == wire.LOADED or (kind == wire.CHANGES and self._run and self._run.report):
            self.files.receive(kind, payload)
        elif self._run is None or self._run.report is not None:
            raise wire.Malformed(f"a frame of kind {kind} outside a job")
        elif not self._run.over.is_set():
            self._run.receive(kind, lane, payload)

    def _break(self, fault: str) -> None:
        self._fault = self._fault or fault
        self.files.fail(self._fault)
        self._stream.close()
        self._greeted.set()
        if self._run is not None:
            self._run.end()


class _Run:
    """One job, from its first frame to its ending."""

    def __init__(
        self, job: Job, send: Callable[[bytes], None], on_output: OnOutput | None, time_used: float
    ) -> None:
        self.over = asyncio.Event()
        self.report: list[int] | None = None
        self.bridge = Bridge(self._send_lane, job.proxy)
        self._job = job
        self._send = send
        self._on_output = on_output
        self._captures = {1: Capture(job.limits.output), 2: Capture(job.limits.output)}
        self._pictures: dict[int, bytearray] = {}
        self._structured = bytearray()
        self._timer: asyncio.TimerHandle | None = None
        self._time_left = job.limits.timeout - time_used
        self._began = time.perf_counter() - time_used
        self._wall_time = 0.0
        self._stopped = self._timed_out = False

    def start(self) -> None:
        job = self._job
        if job.stdin:
            self.bridge.feed(job.stdin)
        start = wire.pack(job.limits.output, job.proxy is not None, job.returns)
        self._send(wire.frames(wire.JOB, 0, encode(job)) + wire.frame(wire.START, 0, start))
        self._after(self._time_left, self._time_out)

    def receive(self, kind: int, lane: int, payload: bytes) -> None:
        if kind == wire.OUTPUT and lane in self._captures:
            live = self._captures[lane].add(payload)
            if live and self._on_output:
                self._on_output(lane, live)
        elif kind == wire.SKIPPED and lane in self._captures:
            self._captures[lane].skip(*wire.unpack(payload, 1))
        elif kind == wire.ASIDE and isinstance(self._job.program, ToolCall):
            self._put_aside(lane, payload)
        elif kind == wire.EXIT:
            report = wire.unpack(payload, 5)
            if report[0] > 255 or max(report) >= 2**63:
                raise wire.Malformed("an impossible report")
            self.report = report
            self.end()
        else:
            self.bridge.lanes.receive(kind, lane, payload)

    def stop(self) -> None:
        if not (self._stopped or self.over.is_set()):
            self._stopped = True
            self._send(wire.frame(wire.STOP))
            self._after(_GRACE, self.end)

    def end(self) -> None:
        if not self.over.is_set():
            self.over.set()
            self._wall_time = time.perf_counter() - self._began
            if self._timer:
                self._timer.cancel()
            self.bridge.close()

    def ending(self, fault: str | None) -> Ending:
        code, microseconds, peak, periods, caps = self.report or (0, 0, 0, 0, 0)
        exited = self.report is not None and not self._stopped
        stdout, stderr = (capture.kept() for capture in self._captures.values())
        limit = Limit.TIME if self._timed_out else None
        if exited and code:
            # A tool that removes its files as it fails leaves only its complaint to go by.
            caps |= wire.HIT_DISK * (b"No space left on device" in stderr[-1024:])
            limit = next((name for bit, name in _CAPS.items() if caps & bit), None)
        return Ending(
            exit_code=code if exited else None,
            limit=limit,
            stdout=stdout,
            stderr=stderr,
            truncated=any(capture.truncated for capture in self._captures.values()),
            wall_time=max(self._wall_time, self._job.limits.timeout * self._timed_out),
            cpu_time=microseconds / 1e6,
            peak_memory=peak,
            throttled=periods > 1 and periods * _CPU_PERIOD >= self._wall_time / 2,
            fault=None if exited or self._stopped else fault,
            killed=bool(caps & wire.KILLED),
            pictures=tuple(map(bytes, self._pictures.values())) if exited else (),
            structured=bytes(self._structured),
        )

    def let_go(self) -> None:
        """Of arguments and output, once it is over. A cell is freed only by a full collection."""
        del self._job, self._on_output, self._captures, self._pictures, self._structured

    def _put_aside(self, lane: int, piece: bytes) -> None:
        if lane == wire.JSON:
            self._structured += piece
            if len(self._structured) > wire.LONGEST_STRUCTURED:
                raise wire.Malformed("structured content past its limit")
        else:
            self._pictures.setdefault(lane, bytearray()).extend(piece)
            if not artifacts.have_room(self._pictures.values()):
                raise wire.Malformed("pictures past their limit")

    def _send_lane(self, frame: bytes) -> None:
        if not self.over.is_set():
            self._send(frame)

    def _time_out(self) -> None:
        self._timed_out = True
        self.stop()

    def _after(self, delay: float, action: Callable[[], None]) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(delay, action)
