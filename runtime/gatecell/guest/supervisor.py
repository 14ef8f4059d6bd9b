"""PID 1 of a cell: holds the stream, relays for the tool and reports how it ended."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import os

from . import changes, kernel, network, wire
from .lanes import GUEST_SIDE, Lanes
from .loading import Loader
from .loop import Loop
from .output import Output
from .usage import Usage, meter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from .sampled import Sampled

_SMALL = 4096


class Supervisor:
    def __init__(self, worker: int, stdin: int, stdout: int, stderr: int, job: int, ready: int):
        # The tool runs as the same user. It cannot open the stream through /proc, and PID 1 gets
        # only the signals that it handles.
        kernel.hide_from_own_user()
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
        self._worker = worker
        self._stdin: int | None = stdin
        self._pipes = {1: stdout, 2: stderr}
        self._job = job
        self._ready = ready
        self._loop = Loop()
        self._decoder = wire.Decoder()
        self._unsent: list[bytes] = []
        self._lanes = Lanes(GUEST_SIDE, self._loop, self._send, self._accept)
        self._relay: network.Relay | None = None
        self._outputs: list[Output] = []
        self._aside: wire.Decoder | None = None
        self._usage: Usage | Sampled | None = None
        self._preload_output = b""
        self._status: int | None = None
        self._largest_process = 0
        self._loader = Loader()
        self._files_wanted = wire.NOTHING

        self._wakeups, wake = os.pipe()
        for fd in (stdin, stdout, stderr, self._wakeups, wake):
            os.set_blocking(fd, False)
        _signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        _signal.signal(_signal.SIGCHLD, lambda *_: None)
        self._loop.add_reader(0, self._on_stream)
        self._loop.add_reader(stdout, self._collect_preload_output)
        self._loop.add_reader(stderr, self._collect_preload_output)
        self._loop.add_reader(ready, self._on_ready)
        self._loop.add_reader(self._wakeups, self._on_child)
        network.serve_names(self._loop)

    def serve(self) -> NoReturn:
        self._reap(os.WNOHANG)
        while self._status is None:
            self._flush()
            if self._relay:
                self._relay.watch()
            self._loop.turn()
        code = os.waitstatus_to_exitcode(self._status)
        self._kill_all()
        if not (self._usage and self._outputs):
            self._collect_preload_output()
            _write_all(2, self._preload_output or b"the worker ended with status %d" % code)
            os._exit(1)
        self._report(self._usage, code)
        if self._files_wanted:
            self._return_files()
        self._flush()
        # The engine can lose the last frames of a container that exits, so the server closes first.
        while os.read(0, wire.MAX_PAYLOAD):
            pass
        os._exit(0)

    def _report(self, usage: Usage | Sampled, code: int) -> None:
        for output in self._outputs:
            output.finish()
        while self._aside and self._pass_aside():
            pass
        caps = usage.caps_hit(self._outputs[1].last_words) if code else 0
        numbers = wire.pack(
            code if code >= 0 else 128 - code,
            usage.cpu_microseconds(),
            usage.peak_memory() or self._largest_process,
            usage.throttled_periods(),
            caps | wire.KILLED * (code < 0),
        )
        self._send(wire.frame(wire.EXIT, 0, numbers))

    def _return_files(self) -> None:
        if self._loader.watch or not changes.is_empty():
            self._flush()  # The call's rights end with the report, not with the scan.
            self._reap(0)  # A file that was open or mapped shows as written once they are gone.
            pending = bytearray()
            for piece in changes.stream(self._loader, self._files_wanted):
                pending += piece
                if len(pending) >= wire.MAX_PAYLOAD // 2:
                    self._send(wire.frames(wire.CHANGES, 0, bytes(pending)))
                    pending.clear()
            self._send(wire.frames(wire.CHANGES, 0, bytes(pending)))
        self._send(wire.frame(wire.CHANGES))

    def _send(self, frame: bytes) -> None:
        """Small frames of one turn go out together: each write wakes three processes."""
        self._unsent.append(frame)
        if len(frame) >= _SMALL:
            self._flush()

    def _flush(self) -> None:
        # This may block, but not for long: the server always reads.
        _write_all(1, b"".join(self._unsent))
        self._unsent.clear()

    def _collect_preload_output(self) -> None:
        """What preloads print belongs to no call. It is kept in case they fail."""
        for fd in self._pipes.values():
            try:
                printed = os.read(fd, wire.MAX_PAYLOAD)
            except BlockingIOError:
                continue
            self._preload_output = (self._preload_output + printed)[-4096:]

    def _on_ready(self) -> None:
        self._loop.remove_reader(self._ready)
        if os.read(self._ready, 1):
            self._get_ready()
            self._send(wire.frame(wire.READY))

    def _get_ready(self) -> None:
        self._collect_preload_output()
        self._preload_output = b""
        self._usage = meter(self._worker)

    def _start_server(self) -> None:
        """The worker reads its next job from standard input, and writes frames to `_ready`."""
        assert self._stdin is not None
        os.close(self._job)
        self._job, self._stdin = self._stdin, None
        os.set_blocking(self._job, True)
        os.set_blocking(self._ready, False)
        self._aside = wire.Decoder()

        def pump() -> None:
            if not self._pass_aside():
                self._loop.remove_reader(self._ready)

        self._loop.add_reader(self._ready, pump)

    def _pass_aside(self) -> bool:
        assert self._aside is not None
        try:
            data = os.read(self._ready, wire.MAX_PAYLOAD)
        except BlockingIOError:
            return False
        for kind, lane, payload in self._aside.feed(data):
            if kind == wire.READY:
                self._get_ready()
            self._send(wire.frame(kind, lane, payload))
        return bool(data)

    def _on_stream(self) -> None:
        data = os.read(0, wire.MAX_PAYLOAD)
        if not data:
            os._exit(0)  # The server is gone. With PID 1 goes every process of the cell.
        for kind, lane, payload in self._decoder.feed(data):
            if kind == wire.JOB:
                self._pass_job(payload)
            elif kind == wire.START:
                self._start(*wire.unpack(payload, 3))
            elif kind == wire.SERVE:
                self._start_server()
            elif kind == wire.STOP:
                self._files_wanted = wire.NOTHING
                self._kill_all()
            elif kind == wire.LOAD:
                self._loader.feed(payload)
            elif kind == wire.MARK:
                if lane == wire.LAST:
                    self._loader.settle()
                self._send(wire.frame(wire.LOADED, 0, wire.pack(self._loader.error)))
            else:
                self._lanes.receive(kind, lane, payload)

    def _pass_job(self, piece: bytes) -> None:
        try:
            _write_all(self._job, piece)
        except BrokenPipeError:
            return  # The job did not fit in memory, which the report will say.

    def _start(self, output_limit: int, proxy: int, files_wanted: int) -> None:
        if self._usage:
            self._usage.begin()
        self._files_wanted = files_wanted
        if files_wanted and self._loader.watch:
            self._loader.watch.follow(self._loop)
        if proxy:
            self._relay = network.Relay(self._loop, self._lanes)
        if self._stdin is not None:
            os.close(self._stdin)
        os.close(self._job)  # The worker starts when its job ends.
        for number, fd in self._pipes.items():
            self._forward(Output(number, fd, output_limit, self._send))

    def _forward(self, output: Output) -> None:
        def pump() -> None:
            taken = output.pump()
            if not taken:
                self._loop.remove_reader(output.fd)
            elif taken < _SMALL:
                self._loop.rest(output.fd)  # A tool that prints in a loop then fills fewer frames.

        self._outputs.append(output)
        self._loop.add_reader(output.fd, pump)

    def _accept(self, purpose: int) -> _Pipe:
        if purpose != wire.STDIN or self._stdin is None:
            raise wire.Malformed(f"no use for a lane of purpose {purpose}")
        pipe, self._stdin = _Pipe(self._stdin), None
        return pipe

    def _on_child(self) -> None:
        os.read(self._wakeups, 4096)
        self._reap(os.WNOHANG)

    def _reap(self, options: int) -> None:
        while True:
            try:
                pid, status, used = os.wait4(-1, options)
            except ChildProcessError:
                return
            if not pid:
                return
            self._largest_process = max(self._largest_process, used.ru_maxrss * 1024)
            if pid == self._worker and self._status is None:
                self._status = status

    def _kill_all(self) -> None:
        if self._usage:
            self._usage.end()
        try:
            os.kill(-1, _signal.SIGKILL)
        except ProcessLookupError:
            return
        # The killed run no more code, so the report need not wait while their memory is freed.
        # Without a cgroup to read, though, only processes that were waited for are measured.
        if not isinstance(self._usage, Usage):
            self._reap(0)


class _Pipe:
    """The tool's standard input, in the shape of a socket that has nothing to say."""

    def __init__(self, fd: int) -> None:
        self._fd = fd

    def fileno(self) -> int:
        return self._fd

    def recv(self, size: int) -> bytes:
        return b""

    def send(self, data: bytearray) -> int:
        return os.write(self._fd, data)

    def shutdown(self, how: int) -> None:
        """`close` follows at once, since the other direction ended at the start."""

    def close(self) -> None:
        os.close(self._fd)


def _write_all(fd: int, data: bytes) -> None:
    while data:
        data = data[os.write(fd, data) :]
